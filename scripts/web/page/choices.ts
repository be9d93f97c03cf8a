/** Small things that a page remembers for the next visit. Without storage, it asks again. */
import { createStore, get, set } from "idb-keyval";

const choices = createStore("tokenwalk choices", "choices");

export const recall = <T>(key: string): Promise<T | undefined> =>
  Promise.resolve().then(() => get<T>(key, choices)).catch(() => undefined);

export const remember = (key: string, value: unknown): Promise<void> =>
  Promise.resolve().then(() => set(key, value, choices)).catch(() => {});
