/** Step 4. The training mask: which tokens count toward the loss, and why. */
import { isContent, isPrompt, type Prompt, type Reply } from "../core/format/prompt.ts";
import { firstAfter, overlapping, type Range } from "../core/format/ranges.ts";
import { checkOptions, checkValue, isRecord, oneOf, type Rule } from "../core/host/options.ts";
import { checkColumns } from "../core/tokenizer/columns.ts";
import type { Tokens } from "../core/tokenizer/sequences.ts";
import { isEncodingOf } from "./helpers/pairing.ts";

/** Every reply, or only the last. */
export type TrainOn = "all" | "last";
export const TRAIN_ON: Rule = oneOf("all", "last");

/** The label that a loss function skips. */
export const IGNORED = -100;

/** Why a token is trained or not. The first three are trained. */
export type Reason =
  | "generation block"
  | "reply"
  | "end of turn"
  | "earlier reply"
  | "left out"
  | "input"
  | "template"
  | "unsure"
  | "padding";

export const isTrained = (reason: Reason): boolean =>
  reason === "reply" || reason === "end of turn" || reason === "generation block";

export interface Labels {
  /** The IDs, with -100 for each token that is not trained. */
  labels: number[];
  reasons: Reason[];
}

/**
 * Adds `labels` to a prompt's encoding, with the reason for each in `reasons`. What is trained is what the model
 * would have to produce after the generation prompt, through its end-of-turn token. This works with any template, even
 * one that does not mark its replies with `{% generation %}`.
 *
 * @example
 * ```ts
 * import assert from "node:assert/strict";
 * import { decode, encode, loadTokenizer, mask, render } from "tokenwalk";
 *
 * const tokenizer = await loadTokenizer("smollm2");
 * const prompt = render(tokenizer, [{ role: "user", content: "Hi" }, { role: "assistant", content: "Ahoy" }]);
 * const { labels } = mask(encode(tokenizer, prompt), prompt);
 * assert.equal(decode(tokenizer, labels.filter((id) => id !== -100)), "Ahoy<|im_end|>");
 * ```
 */
export function mask<T extends Tokens>(
  encoding: T,
  prompt: Prompt,
  options: { train_on?: TrainOn } = {},
): T & Labels {
  checkValue("mask: prompt", prompt, { accepts: isPrompt, remedy: "what render() gives" });
  checkEncoding(encoding, prompt);
  checkOptions("mask", options, { train_on: TRAIN_ON });
  return addLabels(encoding, prompt, options.train_on ?? "all");
}

/** `mask` without its checks, for an encoding that was just made from this prompt. */
export function addLabels<T extends Tokens>(encoding: T, prompt: Prompt, train_on: TrainOn): T & Labels {
  const reasons = tokenReasons(encoding, findRegions(prompt, train_on));
  const labels = [...encoding.input_ids];
  for (let i = 0; i < labels.length; i++) if (!isTrained(reasons[i])) labels[i] = IGNORED;
  return { ...encoding, labels, reasons };
}

function checkEncoding(encoding: Tokens, prompt: Prompt): void {
  const remedy = "what encode(tokenizer, prompt) gives for that same prompt, with its offset_mapping";
  checkValue("mask: encoding", encoding, {
    accepts: (value) => isRecord(value) && Array.isArray(value.offset_mapping),
    remedy,
  });
  checkColumns("mask: encoding", encoding);
  if ((prompt.origins.at(-1)?.end ?? 0) !== prompt.text.length) {
    throw new TypeError(
      "mask: prompt.text was changed after render. Change the messages, and render them again.",
    );
  }
  if (!isEncodingOf(encoding as Required<Tokens>, prompt)) {
    throw new TypeError(`mask: encoding was made from another prompt. Use ${remedy}.`);
  }
}

/** A range of the prompt with one reason. Text outside all regions is the template's own. */
export interface Region extends Range {
  reason: Reason;
}

/** The replies that are trained, wholly or in part. */
export function trainedReplies({ messages, replies }: Prompt, train_on: TrainOn): Reply[] {
  const last = messages.map(({ role }) => role).lastIndexOf("assistant");
  return replies.filter(({ message, start, end, left_out }) => {
    const isLeftOut = left_out.some((range) => range.start <= start && range.end >= end);
    return !isLeftOut && (train_on === "all" || message === last);
  });
}

/** Divides the prompt's text into sorted regions: the replies, and the input between them. */
export function findRegions(prompt: Prompt, train_on: TrainOn): Region[] {
  const replies = replyRegions(prompt, train_on);
  return [...replies, ...inputRegions(prompt, replies)].sort((a, b) => a.start - b.start);
}

function replyRegions(prompt: Prompt, train_on: TrainOn): Region[] {
  const trained = new Set(trainedReplies(prompt, train_on));
  const regions: Region[] = [];
  /** Regions are added in the order of the text. Each starts where the one before ended, at the earliest. */
  function add(start: number, end: number, reason: Reason): void {
    start = Math.max(start, regions.at(-1)?.end ?? 0);
    if (start < end) regions.push({ start, end, reason });
  }
  for (const reply of prompt.replies) {
    const { start, stop, end, marked, unsure, left_out } = reply;
    if (!trained.has(reply)) {
      add(start, end, left_out.length ? "left out" : "earlier reply");
      continue;
    }
    const reason = marked ? "generation block" : "reply";
    for (const range of unsure) if (range.start < start) add(range.start, range.end, "unsure");
    for (const range of left_out) {
      add(start, range.start, reason);
      add(range.start, range.end, "left out");
    }
    add(start, stop, reason);
    add(stop, end, "end of turn");
    for (const range of unsure) add(range.start, range.end, "unsure");
  }
  return regions;
}

/** The text outside the `replies` that came from messages, tools or documents. */
function inputRegions(prompt: Prompt, replies: Region[]): Region[] {
  const inputs: Region[] = [];
  for (const origin of prompt.origins) {
    const { start, end } = origin;
    if (start === end || !isContent(origin) || overlapping(replies, start, end).length) continue;
    // Join neighbours, because printed JSON has an origin for each quote and bracket.
    const last = inputs.at(-1);
    if (last?.end === start) last.end = end;
    else inputs.push({ start, end, reason: "input" });
  }
  return inputs;
}

/**
 * The reason for each token. The attention mask, not the ID, tells padding: many models pad with their stop token.
 * A token that straddles the edge of a reply is trained, unless it holds some of another message.
 */
export function tokenReasons(
  { offset_mapping = [], attention_mask = [] }: Partial<Tokens>,
  regions: Region[],
): Reason[] {
  let next = firstAfter(regions, offset_mapping[attention_mask.indexOf(1)]?.[0] ?? 0);
  const reasons = new Array<Reason>(offset_mapping.length);
  for (let i = 0; i < reasons.length; i++) {
    if (attention_mask[i] === 0) {
      reasons[i] = "padding";
      continue;
    }
    const offset = offset_mapping[i];
    while (next < regions.length && regions[next].end <= offset[0]) next++;
    reasons[i] = reasonForToken(offset[1], regions, next);
  }
  return reasons;
}

/** The reason for a token that ends at `end`. `first` is the first region that it may overlap. */
function reasonForToken(end: number, regions: Region[], first: number): Reason {
  let reason: Reason = "template";
  for (let r = first; r < regions.length && regions[r].start < end; r++) {
    if (regions[r].reason === "input") return "input";
    if (r === first || !isTrained(reason) || isTrained(regions[r].reason)) reason = regions[r].reason;
  }
  return reason;
}
