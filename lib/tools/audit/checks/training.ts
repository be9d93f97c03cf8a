/** What the loss will see: the replies, their stop tokens, and what the length limit leaves of them. */
import { lastMarker } from "../../../core/format/markers.ts";
import type { Message } from "../../../core/messages/messages.ts";
import { templateFormat } from "../../../core/format/template-format.ts";
import type { Reply } from "../../../core/format/prompt.ts";
import { findMaskDoubts } from "../../../explain/doubts.ts";
import { quote } from "../../../core/host/options.ts";
import { contextWindow } from "../../../core/tokenizer/window.ts";
import { tokenId } from "../../../core/tokenizer/tokenizer.ts";
import { diagnose, type RowDiagnostic } from "../rules.ts";
import { countTrained, isTrainedAt, rangeOf, type Sample, tokenAt } from "../sample.ts";
import { reasoningOf } from "./content.ts";

const isEmpty = (message: Message): boolean =>
  !String(message.content).trim() && !message.tool_calls && !reasoningOf(message);

export function checkTrained(sample: Sample): RowDiagnostic[] {
  const { messages, replies, labels, text } = sample;
  const [doubt] = findMaskDoubts(sample.conversation, sample.prompt, sample.job.train_on);
  if (!countTrained(labels)) {
    const why = !messages.some(({ role }) => role === "assistant")
      ? "the row has no assistant message."
      : doubt?.message ?? "every reply is part of the prompt, or is flagged as not trained.";
    const at = { start: Math.max(0, text.length - 1), end: text.length };
    return [diagnose("nothing-trained", `No token is trained: ${why}`, at)];
  }
  const empty = replies.filter(({ message }) => messages[message] && isEmpty(messages[message]));
  const found: RowDiagnostic[] = [];
  if (empty.length) {
    const isAll = empty.length === replies.length;
    const message = `messages[${empty[0].message}] is an empty reply${
      isAll ? ", so only markers are trained" : ""
    }.`;
    found.push(diagnose(isAll ? "nothing-trained" : "empty-reply", message, empty[0]));
  }
  if (doubt) {
    const at = replies.flatMap(({ unsure }) => unsure)[0];
    found.push(diagnose("mask-unsure", doubt.message, at));
  }
  return found;
}

/** The last token of a reply, apart from whitespace. */
function lastToken(sample: Sample, { start, end }: Reply): number {
  while (end > start + 1 && /\s/.test(sample.text[end - 1])) end--;
  return tokenAt(sample, end - 1);
}

function whyNoStop(sample: Sample, reply: Reply, index: number): string {
  const { text, job: { tokenizer: { pipeline } } } = sample;
  const ending = text.slice(Math.max(reply.start, reply.end - 64), reply.end).trimEnd();
  const marker = lastMarker(ending);
  if (marker && ending.endsWith(marker) && pipeline.id(marker) === undefined) {
    return `ends with ${quote(marker)}, which is no token of this model, but plain text`;
  }
  const next = sample.ids.slice(index + 1, index + 4).map((id) => pipeline.added.get(id)).find((one) =>
    one?.special
  );
  return next ? `is followed by ${quote(next.content)}, which is not trained` : "ends with no stop token";
}

export function checkStop(sample: Sample): RowDiagnostic[] {
  const { replies, ids, job: { tokenizer } } = sample;
  const eos = tokenId(tokenizer, tokenizer.eos_token);
  const found: RowDiagnostic[] = [];
  for (const [i, reply] of replies.entries()) {
    if (replies[i + 1]?.message === reply.message || reply.start === reply.end) continue;
    const index = lastToken(sample, reply);
    if (isTrainedAt(sample, index) && ids[index] === eos) continue;
    const token = isTrainedAt(sample, index) ? tokenizer.pipeline.added.get(ids[index]) : undefined;
    const at = rangeOf(sample, index);
    if (!token || !(token.special || token.content === templateFormat(sample.prompt).turns.stop)) {
      const message = `The reply in messages[${reply.message}] ${whyNoStop(sample, reply, index)}.`;
      return [diagnose("stop-not-trained", message, at)];
    }
    // Where a file lists the stop tokens, the template's check compares with that.
    if (tokenizer.stops || i < replies.length - 1 || sample.messages[reply.message]?.tool_calls) continue;
    const message = `Replies end with ${quote(token.content)}, but eos_token is ${
      quote(tokenizer.eos_token)
    }.`;
    found.push(diagnose("stop-is-not-eos", message, at));
  }
  return found;
}

export function checkWindow(sample: Sample): RowDiagnostic[] {
  const { ids, kept, job } = sample;
  const window = contextWindow(job.tokenizer);
  if (window === null || kept.end - kept.start <= window) return [];
  const message = `The row has ${ids.length} tokens, and the model takes ${window}.`;
  return [diagnose("too-long", message, rangeOf(sample, kept.start + window))];
}

export function checkLength(sample: Sample): RowDiagnostic[] {
  const { ids: { length }, kept, labels, job: { max_length } } = sample;
  if (kept.end - kept.start === length) return [];
  const [all, left] = [countTrained(labels), countTrained(labels.slice(kept.start, kept.end))];
  const at = rangeOf(sample, kept.start ? kept.start - 1 : kept.end);
  const cut = `The row has ${length} tokens, and a cut to ${max_length}`;
  if (all && !left) {
    return [diagnose("reply-lost", `${cut} leaves none of its ${all} trained ones.`, at)];
  }
  if (left < all) {
    return [diagnose("reply-cut", `${cut} loses ${all - left} of its ${all} trained ones.`, at)];
  }
  return kept.start ? [diagnose("prompt-cut", `${cut} loses the first ${kept.start}.`, at)] : [];
}
