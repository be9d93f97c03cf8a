/** The training mask: which tokens count toward the loss, and why. */
import { describeTemplate } from "../template/render.ts";
import { isSaid } from "../chat/conventions.ts";
import type { Prompt } from "./render.ts";
import { firstAfter, overlapping, type Range } from "../chat/ranges.ts";
import { inferReplies, type Reply } from "../chat/replies.ts";

/** Every assistant turn, or only the last. */
export type TrainOn = "all" | "last";

/** The first three are trained. */
export type Reason =
  | "generation block"
  | "reply"
  | "end of turn"
  | "earlier reply"
  | "input"
  | "template"
  | "unsure"
  | "padding";

export const isTrained = (reason: Reason): boolean =>
  reason === "reply" || reason === "end of turn" || reason === "generation block";

/** A range of the prompt with one reason. Text outside all regions is the template's framing. */
export interface Region extends Range {
  reason: Reason;
}

export interface Mask {
  replies: Reply[];
  regions: Region[];
  /** Where the inference is not sure, in words. */
  doubts: string[];
}

/** The template's own `{% generation %}` blocks, each with the assistant message that it lies in or follows. */
function markedReplies({ messages, rendered }: Prompt): Reply[] {
  let message = -1;
  return rendered.generation.map(([start, end]) => {
    const indices = overlapping(rendered.spans, start, end)
      .flatMap((span) => [isSaid(span) ? span.input!.index : -1, span.turn]);
    message = indices.find((index) => messages[index]?.role === "assistant") ?? message;
    return { message, start, end, unsure: [] };
  });
}

/** `train_on` may also be a test of each reply's index in the messages. */
export function findMask(prompt: Prompt, train_on: TrainOn | ((message: number) => boolean) = "all"): Mask {
  const { messages, rendered } = prompt;
  const marked = describeTemplate(prompt.template).hasGeneration;
  const replies = marked ? markedReplies(prompt) : inferReplies(prompt);
  const last = messages.map(({ role }) => role).lastIndexOf("assistant");
  const isWanted = typeof train_on === "function"
    ? train_on
    : (message: number) => train_on === "all" || message === last;

  const regions: Region[] = [];
  const doubts: string[] = [];
  for (const { message, start, end, stop = end, unsure } of replies) {
    if (!isWanted(message)) {
      regions.push({ start, end, reason: "earlier reply" });
      continue;
    }
    regions.push({ start, end: stop, reason: marked ? "generation block" : "reply" });
    regions.push({ start: stop, end, reason: "end of turn" });
    for (const range of unsure) {
      regions.push({ ...range, reason: "unsure" });
      doubts.push(
        `messages[${message}]: cannot tell where the reply ${range.start < start ? "starts" : "ends"}, so ` +
          `${JSON.stringify(rendered.text.slice(range.start, range.end))} is not trained. ` +
          "Mark the reply with {% generation %} to be sure.",
      );
    }
  }
  const found = new Set(replies.map(({ message }) => message));
  messages.forEach(({ role }, index) => {
    if (role !== "assistant" || !isWanted(index) || found.has(index)) return;
    doubts.push(
      `messages[${index}]: the template ${marked ? "marks" : "writes"} none of it, so it is not trained.`,
    );
  });

  const sorted = tidy(regions);
  const said = rendered.spans
    .filter((span) => isSaid(span) && !overlapping(sorted, span.start, span.end).length)
    .map(({ start, end }): Region => ({ start, end, reason: "input" }));
  return { replies, regions: tidy([...sorted, ...said]), doubts };
}

/** Sorted, with no empty region and no overlap. */
function tidy(regions: Region[]): Region[] {
  const result: Region[] = [];
  for (const region of regions.sort((a, b) => a.start - b.start)) {
    const start = Math.max(region.start, result.at(-1)?.end ?? 0);
    if (start < region.end) result.push({ ...region, start });
  }
  return result;
}

/**
 * The reason for each token. The attention mask, not the ID, tells padding: many models pad with their stop token.
 * A token that straddles the edge of a reply is trained, unless it holds some of another message.
 */
export function tokenReasons(
  { starts, ends, attention_mask }: { starts: number[]; ends: number[]; attention_mask: number[] },
  regions: readonly Region[],
): Reason[] {
  let next = firstAfter(regions, starts[attention_mask.indexOf(1)] ?? 0);
  return starts.map((start, i) => {
    if (!attention_mask[i]) return "padding";
    while (next < regions.length && regions[next].end <= start) next++;
    let reason: Reason = "template";
    for (let r = next; r < regions.length && regions[r].start < ends[i]; r++) {
      if (regions[r].reason === "input") return "input";
      if (!isTrained(reason) || isTrained(regions[r].reason)) reason = regions[r].reason;
    }
    return reason;
  });
}
