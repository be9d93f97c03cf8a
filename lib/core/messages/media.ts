/** Finds a row's images, videos, sounds and files. Only a model's processor can turn these into tokens. */
import { isRecord } from "../host/options.ts";
import { type ContentPart, isMedia, type Messages, unwrapJson } from "./messages.ts";

export const MEDIA_COLUMNS = ["images", "image", "videos", "video", "audios", "audio"];

/** The items of a media column, which holds one item or a list, perhaps as a JSON string. */
export function mediaInColumn(stored: unknown): unknown[] {
  return stored == null || stored === "" ? [] : [unwrapJson(stored).value].flat();
}

export function mediaParts(messages: Messages): ContentPart[] {
  const parts = messages.flatMap(({ content }) => Array.isArray(content) ? content : []);
  return parts.filter((part) => isRecord(part) && isMedia(part));
}

/** All of a row's media. Two rows with the same text are different examples if these differ. */
export function mediaOf(row: Record<string, unknown>, messages: Messages): unknown[] {
  return [...MEDIA_COLUMNS.flatMap((key) => mediaInColumn(row[key])), ...mediaParts(messages)];
}
