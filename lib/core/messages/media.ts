/** Images, videos and sounds. Their tokens are a processor's to make, so they are only counted. */
import type { Diagnostic } from "../host/diagnostic.ts";
import { isRecord } from "../host/options.ts";
import { type ContentPart, isMedia, type Message, unwrapJson } from "./messages.ts";
import type { RemarkRule } from "./row-error.ts";

const KINDS = ["image", "video", "audio", "file"];
export const MEDIA_COLUMNS = ["images", "image", "videos", "video", "audios", "audio"];

/** A part with nothing but its type stands for the next item of the row's column. */
const isPlaceholder = (part: ContentPart) =>
  Object.entries(part).every(([key, value]) => value == null || /^(type|index|train|text)$/.test(key));

const counted = (count: number, noun: string) => `${count} ${noun}${count === 1 ? "" : "s"}`;

function textsOf({ content }: Message): unknown[] {
  return Array.isArray(content) ? content.map((part) => part?.text) : [content];
}

function mediaParts(messages: Message[]) {
  const parts = messages.flatMap(({ content }) => Array.isArray(content) ? content : []);
  return parts.filter((part) => isRecord(part) && isMedia(part));
}

/** All of a row's media. Two rows with the same text are different examples if these differ. */
export function mediaOf(row: Record<string, unknown>, messages: Message[]): unknown[] {
  return [...MEDIA_COLUMNS.flatMap((key) => row[key] || []), ...mediaParts(messages)];
}

export function mediaRemarks(row: Record<string, unknown>, messages: Message[]): Diagnostic<RemarkRule>[] {
  const parts = mediaParts(messages);
  const remarks: Diagnostic<RemarkRule>[] = [];
  for (const kind of KINDS) {
    const column = kind === "file" ? undefined : [`${kind}s`, kind].find((key) => row[key] != null);
    if (!column && !parts.length) continue;
    const listed = column && row[column] !== "" ? [unwrapJson(row[column]).value].flat().length : 0;
    const own = parts.filter(({ type }) => type.includes(kind));
    const inline = own.filter((part) => !isPlaceholder(part)).length;
    // Without a column, `<image>` is ordinary text, as in SVG.
    const tags = column ? messages.flatMap(textsOf).join("").split(`<${kind}>`).length - 1 : 0;
    const placeholders = own.length - inline + tags;
    if (listed || inline) {
      const where = listed ? `${listed} in the column ${column}` : `${inline} in its messages`;
      const message = `The row has ${kind}s (${where}). Only its text was audited and counted.`;
      remarks.push({ rule: "media-not-audited", severity: "note", message });
    }
    if (placeholders === listed || (!placeholders && inline === listed)) continue;
    remarks.push({
      rule: placeholders ? "placeholder-count" : "placeholder-missing",
      severity: placeholders ? "error" : "warning",
      message: `The messages have ${counted(placeholders, `${kind} placeholder`)}, and ` +
        (column ? `the column ${column} has ${counted(listed, kind)}.` : `the row has no column ${kind}s.`),
    });
  }
  return remarks;
}
