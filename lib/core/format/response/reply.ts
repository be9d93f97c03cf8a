/** A reply may begin in the prompt, with an opened think block or a prefill, and may end with several stop tokens. */
import type { Tokenizer } from "../../tokenizer/tokenizer.ts";
import { longestFirst, markersIn, matchAt, patternOf, withoutEndings } from "./framing.ts";
import type { ReplyFormat } from "./learn.ts";

/** A reply from its header on. `stopped` says that it had a stop token, which `text` is without. */
export interface ReplyText {
  text: string;
  stopped: boolean;
  /** How much of the text the prompt wrote. */
  given: number;
}

/** What the prompt has written of the reply: all that follows its last header. */
export function replyStartIn(prefix: string, { anchors, opened, endings, reasoning }: ReplyFormat): string {
  const ends = anchors.filter((one) => prefix.includes(one)).map((one) =>
    prefix.lastIndexOf(one) + one.length
  );
  const begun = prefix.slice(Math.max(...ends, 0));
  const isOpenTurn = ends.length && !endings.some((one) => markersIn(one).length && begun.includes(one));
  if (isOpenTurn) return begun;
  const known = [opened, reasoning?.open ?? ""].find((one) =>
    one.trim() && prefix.trimEnd().endsWith(one.trim())
  );
  return known ?? "";
}

/** The texts that may end a reply: the template's, and the tokenizer's stop and padding tokens. */
export function endingsOf(
  { eos_token, pad_token, stops, pipeline }: Tokenizer,
  format: ReplyFormat,
): string[] {
  const tokens = [eos_token, pad_token, ...(stops?.ids ?? []).map((id) => pipeline.added.get(id)?.content)];
  return longestFirst([...format.endings, ...tokens.map((token) => token ?? "")]);
}

/** Joins the reply to what the prompt wrote of it, and takes its stop tokens off. */
export function wholeReply(
  tokenizer: Tokenizer,
  format: ReplyFormat,
  text: string,
  prefix?: string | null,
): ReplyText {
  const written = withoutEndings(text, endingsOf(tokenizer, format));
  const stopped = written !== text;
  // A text that has the header itself needs nothing from the prompt.
  const header = markersIn(format.header).length ? matchAt(patternOf(format.header), written, 0) : undefined;
  if (header) return { text: written.slice(header.end).replace(/^\n+/, ""), stopped, given: 0 };
  const begun = prefix == null ? format.opened : replyStartIn(prefix, format);
  return { text: begun + written, stopped, given: begun.length };
}
