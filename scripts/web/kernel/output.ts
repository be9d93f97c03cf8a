/** Sends what a cell prints and displays to the page, in order. */
import { formatWithOptions } from "node-inspect-extracted";
import { sendProgressTo } from "../../../lib/core/host/progress.ts";
import type { Content, FromWorker } from "./messages.ts";

/** A loop that prints would drown the page in messages, so text is gathered for this many milliseconds. */
const GATHER = 30;
/** Milliseconds between two reports of progress. */
const PROGRESS_EVERY = 250;

let pending: { name: string; text: string } | undefined;
let sentAt = 0;

export function send(message: FromWorker): void {
  flush();
  postMessage(message);
}

export const publish = (type: string, content: object): void =>
  send({ kind: "publish", type, content: content as Content });

export function flush(): void {
  if (!pending) return;
  const { name, text } = pending;
  pending = undefined;
  sentAt = Date.now();
  publish("stream", { name, text });
}

function print(name: string, values: unknown[]): void {
  if (pending?.name !== name) flush();
  if (!pending) setTimeout(flush, GATHER);
  pending ??= { name, text: "" };
  pending.text += `${formatWithOptions({}, ...values)}\n`;
  // No timer fires while a cell computes.
  if (Date.now() - sentAt > GATHER) flush();
}

export function captureOutput(): void {
  for (const method of ["log", "info", "debug", "dir", "table"] as const) {
    console[method] = (...values: unknown[]) => print("stdout", values);
  }
  for (const method of ["warn", "error"] as const) console[method] = (...values) => print("stderr", values);
  Reflect.set(globalThis, Symbol.for("tokenwalk.display"), (data: object) => {
    publish("display_data", { data, metadata: {} });
  });
  let told = 0;
  sendProgressTo((text, fraction) => {
    if (fraction !== 1 && Date.now() - told < PROGRESS_EVERY) return;
    told = Date.now();
    send({ kind: "progress", text: fraction === 1 ? `${text}. Checking its hash…` : text, fraction });
  });
}
