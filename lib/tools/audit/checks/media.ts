/** Images, videos and sounds. The audit cannot encode them, so it only compares their number with the placeholders. */
import { mediaInColumn, mediaParts } from "../../../core/messages/media.ts";
import type { ContentPart, Message } from "../../../core/messages/messages.ts";
import { diagnose, type RowDiagnostic } from "../rules.ts";
import type { RowContext, Sample } from "../sample.ts";

const KINDS = ["image", "video", "audio", "file"];

/** A part with nothing but its type stands for the next item of the row's column. */
const isPlaceholder = (part: ContentPart) =>
  Object.entries(part).every(([key, value]) => value == null || /^(type|index|train|text)$/.test(key));

const counted = (count: number, noun: string) => `${count} ${noun}${count === 1 ? "" : "s"}`;

function textsOf({ content }: Message): unknown[] {
  return Array.isArray(content) ? content.map((part) => part?.text) : [content];
}

export function checkMedia({ conversation: { messages } }: Sample, { row }: RowContext): RowDiagnostic[] {
  const parts = mediaParts(messages);
  const found: RowDiagnostic[] = [];
  for (const kind of KINDS) {
    const column = kind === "file" ? undefined : [`${kind}s`, kind].find((key) => row[key] != null);
    if (!column && !parts.length) continue;
    const listed = column ? mediaInColumn(row[column]).length : 0;
    const ofKind = parts.filter(({ type }) => String(type).includes(kind));
    const inline = ofKind.filter((part) => !isPlaceholder(part)).length;
    // Without a column, `<image>` is ordinary text, as in SVG.
    const tags = column ? messages.flatMap(textsOf).join("").split(`<${kind}>`).length - 1 : 0;
    const placeholders = ofKind.length - inline + tags;
    if (listed || inline) {
      const where = listed ? `${listed} in the column ${column}` : `${inline} in its messages`;
      found.push(
        diagnose(
          "media-not-audited",
          `The row has ${kind}s (${where}). Only its text was audited and counted.`,
        ),
      );
    }
    if (placeholders === listed || (!placeholders && inline === listed)) continue;
    const stored = column
      ? `the column ${column} has ${counted(listed, kind)}`
      : `the row has no column ${kind}s`;
    const message = `The messages have ${counted(placeholders, `${kind} placeholder`)}, and ${stored}.`;
    found.push(diagnose(placeholders ? "placeholder-count" : "placeholder-missing", message));
  }
  return found;
}
