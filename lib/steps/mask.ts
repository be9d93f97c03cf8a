/** Step 4. The training mask: which tokens count toward the loss, and why. */
import { isContent, isPrompt, type Prompt, type Reply } from "../core/format/prompt.ts";
import { firstAfter, overlapping, type Range } from "../core/format/ranges.ts";
import { checkOptions, checkValue, isRecord, oneOf, type Rule } from "../core/host/options.ts";
import type { Tokens } from "../core/tokenizer/sequences.ts";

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
 * would have to produce after the generation prompt, through its end-of-turn token. The template needs no patch.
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
  checkValue("mask: encoding", encoding, {
    accepts: (value) => isEncodingOf(value, prompt),
    remedy: "what encode(tokenizer, prompt) gives for that same prompt, with its offset_mapping",
  });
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

/** A padded encoding ends with `[0, 0]`, so this catches the usual slips and not every one. */
function isEncodingOf(value: unknown, { text }: Prompt): boolean {
  if (!isRecord(value) || !Array.isArray(value.offset_mapping)) return false;
  const [, end] = value.offset_mapping.at(-1) ?? [0, 0];
  return typeof end === "number" && end <= text.length;
}

/** A range of the prompt with one reason. Text outside all regions is the template's framing. */
export interface Region extends Range {
  reason: Reason;
}

/** The replies of which anything is trained. */
export function trainedReplies({ messages, replies }: Prompt, train_on: TrainOn): Reply[] {
  const last = messages.map(({ role }) => role).lastIndexOf("assistant");
  return replies.filter(({ message, start, end, left_out }) => {
    const isLeftOut = left_out.some((range) => range.start <= start && range.end >= end);
    return !isLeftOut && (train_on === "all" || message === last);
  });
}

export function findRegions(prompt: Prompt, train_on: TrainOn): Region[] {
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
  const inputs: Region[] = [];
  for (const origin of prompt.origins) {
    const { start, end } = origin;
    if (start === end || !isContent(origin) || overlapping(regions, start, end).length) continue;
    // Printed JSON has an origin for each quote and bracket.
    const last = inputs.at(-1);
    if (last?.end === start) last.end = end;
    else inputs.push({ start, end, reason: "input" });
  }
  return [...regions, ...inputs].sort((a, b) => a.start - b.start);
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
    reasons[i] = reasonUpTo(offset[1], regions, next);
  }
  return reasons;
}

/** For a token that ends at `end`, and lies after the regions before `first`. */
function reasonUpTo(end: number, regions: Region[], first: number): Reason {
  let reason: Reason = "template";
  for (let r = first; r < regions.length && regions[r].start < end; r++) {
    if (regions[r].reason === "input") return "input";
    if (r === first || !isTrained(reason) || isTrained(regions[r].reason)) reason = regions[r].reason;
  }
  return reason;
}
