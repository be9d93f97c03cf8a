/** One row as a trainer would see it: its prompt, its tokens and its mask. */
import { findMask, isTrained, type Mask, tokenReasons, type TrainOn } from "../steps/mask.ts";
import { asParts, type Conversation, type Message, parseToolArguments } from "../chat/messages.ts";
import type { RenderOptions } from "../chat/options.ts";
import { type Prompt, renderPrompt } from "../steps/render.ts";
import type { Range } from "../chat/ranges.ts";
import type { Reply } from "../chat/replies.ts";
import { typedControlTokens } from "../chat/sanitize.ts";
import { lastUpTo } from "../template/errors.ts";
import { TemplateError } from "../template/render.ts";
import { segment, type Segments } from "../tokens/segment.ts";
import type { Tokenizer } from "../tokens/tokenizer.ts";
import { RowError } from "./rules.ts";
import type { Example } from "../chat/shapes.ts";

/** What every row of one audit shares. */
export interface Job {
  tokenizer: Tokenizer;
  /** The template and its variables. */
  options: RenderOptions;
  max_length: number | null;
  train_on: TrainOn;
  sanitize: boolean;
  exporting: boolean;
}

export interface Sample extends Segments {
  job: Job;
  /** With plain text as content, whatever form the template was given. */
  messages: Conversation;
  prompt: Prompt;
  text: string;
  mask: Mask;
  /** The replies that are trained. */
  replies: Reply[];
  trained: boolean[];
  /** The control tokens that the row itself spells out. */
  typed: [number, number][];
  /** The tokens that `max_length` leaves. */
  kept: Range;
}

/** Whether a template loops over each message's content, and so would lose a plain string. */
function takesPartsOnly(job: Job): boolean {
  const probe: Message = { role: "user", content: "Is this written?" };
  const [plain, parts] = [probe, asParts(probe)].map((message) => {
    const prompt = tryRender(job, [message], job.options);
    return !(prompt instanceof TemplateError) && prompt.rendered.text.includes(String(probe.content));
  });
  return parts && !plain;
}

function tryRender(job: Job, messages: Conversation, options: RenderOptions): Prompt | TemplateError {
  try {
    return renderPrompt(job.tokenizer, messages, options);
  } catch (error) {
    if (error instanceof TemplateError) return error;
    throw error;
  }
}

/** A message with the same role, and nothing else that a template could object to. */
function tame({ role, tool_calls }: Message): Message {
  const id = "call00001";
  if (role === "tool") return { role, content: "text", name: "f", tool_call_id: id };
  const call = { id, type: "function", function: { name: "f", arguments: "{}" } };
  return { role, content: "text", ...tool_calls && { tool_calls: [call] } };
}

/** Templates word their refusals freely, so the cause is told by what they would accept. */
function refusal(job: Job, messages: Conversation, options: RenderOptions, error: TemplateError): RowError {
  const accepts = (others: Conversation) => !(tryRender(job, others, options) instanceof TemplateError);
  const said = `The template rejects the row: ${error.message}.`;
  if (accepts(parseToolArguments(messages))) {
    return new RowError("template-error", `${said} It takes tool arguments as objects, not as JSON strings.`);
  }
  const roles = messages.map(({ role }) => role);
  const tamed = tryRender(job, messages.map(tame), options);
  const isOrder = tamed instanceof TemplateError && error.reason === tamed.reason &&
    accepts([{ role: "user" }, { role: "assistant" }].map(tame));
  if (!isOrder) return new RowError("template-error", said);
  const order = roles.slice(0, 12).join(", ") + (roles.length > 12 ? ", …" : "");
  return new RowError("role-order", `${said} Its roles are ${order}.`);
}

const partsOnly = new WeakMap<Job, boolean>();

export function makeSample(job: Job, { messages, firstTrained, variables }: Example): Sample {
  const { tokenizer, max_length } = job;
  if (!partsOnly.has(job)) partsOnly.set(job, takesPartsOnly(job));
  const given = partsOnly.get(job) ? messages.map(asParts) : messages;
  const options = { ...job.options, ...variables, chat_template: job.options.chat_template };
  const prompt = tryRender(job, given, options);
  if (prompt instanceof TemplateError) throw refusal(job, given, options, prompt);

  const { text } = prompt.rendered;
  const typed = typedControlTokens(tokenizer, prompt);
  const { ids, starts, ends } = segment(tokenizer, text, {
    offsets: true,
    asText: job.sanitize ? typed : [],
  });

  const last = messages.map(({ role }) => role).lastIndexOf("assistant");
  const first = job.train_on === "last" ? Math.max(last, firstTrained) : firstTrained;
  const isWanted = (index: number) =>
    (index >= first || !first) && Number(messages[index]?.weight ?? 1) !== 0;
  const mask = findMask(prompt, isWanted);
  const replies = mask.replies.filter(({ message }) => isWanted(message));
  const attention_mask = new Array(ids.length).fill(1);
  const trained = tokenReasons({ starts, ends, attention_mask }, mask.regions).map(isTrained);

  const length = Math.min(ids.length, max_length ?? Infinity);
  const start = tokenizer.truncation_side === "left" ? ids.length - length : 0;
  const kept = { start, end: start + length };
  return { job, messages, prompt, text, ids, starts, ends, mask, replies, trained, typed, kept };
}

/** The index of the first token that ends after a place in the text. */
export function tokenAt({ ends }: Segments, position: number): number {
  return ends.length && ends[0] <= position ? lastUpTo(ends, position) + 1 : 0;
}

export const rangeOf = ({ starts, ends }: Segments, index: number): Range => ({
  start: starts[index],
  end: ends[index],
});
