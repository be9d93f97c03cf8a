/** One row as a trainer would see it: the result of the walk, laid out for the checks. */
import { adaptContent, PLAIN_FORM } from "../../core/format/adapt.ts";
import { type Message, type Messages, parseToolArguments } from "../../core/messages/messages.ts";
import {
  type ChatOptions,
  type RenderOptions,
  renderOptions,
  templateVariables,
} from "../../core/format/options.ts";
import type { Prompt, Reply } from "../../core/format/prompt.ts";
import type { Range } from "../../core/format/ranges.ts";
import { RowError } from "../../core/messages/row-error.ts";
import { typedControlTokens } from "../../core/format/sanitize.ts";
import type { Row, Supplies } from "../../core/messages/shapes.ts";
import type { Conversation } from "../../steps/conversation.ts";
import { IGNORED, trainedReplies, type TrainOn } from "../../steps/mask.ts";
import { renderPrompt } from "../../steps/render.ts";
import { type Labelled, type PipelineResult, runPipeline } from "../../steps/pipeline.ts";
import { joinedTextSettings } from "./joined-text.ts";
import { isRunaway } from "../../core/jinja/limits.ts";
import { TemplateError } from "../../core/jinja/render.ts";
import type { Batch } from "../../core/tokenizer/shape.ts";
import type { Tokenizer } from "../../core/tokenizer/tokenizer.ts";
import type { Renames } from "../read/columns.ts";

/** What every row of one audit shares. */
export interface Job {
  tokenizer: Tokenizer;
  /** The template and its variables. */
  options: RenderOptions;
  max_length: number | null;
  train_on: TrainOn;
  sanitize: boolean;
  exporting: boolean;
  columns: Renames;
}

export interface Sample {
  job: Job;
  conversation: Conversation;
  /** With plain text as content, whatever form the template was given. */
  messages: Messages;
  prompt: Prompt;
  text: string;
  /** All of its tokens, their places in the text, and their labels. */
  ids: number[];
  offsets: [number, number][];
  labels: number[];
  /** The replies that are trained. */
  replies: Reply[];
  /** The control tokens that the row itself spells out. */
  typed: [number, number][];
  /** The tokens that `max_length` leaves: their indices, and the batch of one row that the trainer gets. */
  kept: Range;
  batch: Batch<Labelled>;
}

/** What a check may need besides its sample. */
export interface RowContext {
  /** The row as it is stored, and which side of a pair the sample is. */
  row: Row;
  side?: "chosen" | "rejected";
  /** The rules whose messages nobody will read. */
  onlyCounted: ReadonlySet<string>;
}

/** What a row supplies itself outweighs what was given for all rows. It cannot choose the template. */
export function optionsForRow(
  options: RenderOptions,
  { tools, documents, variables }: Supplies,
): RenderOptions {
  const { chat_template } = options;
  return { ...options, ...variables, ...tools && { tools }, ...documents && { documents }, chat_template };
}

/** A message with the same role, and nothing else that a template could object to. */
function simplified({ role, tool_calls }: Message): Message {
  const id = "call00001";
  if (role === "tool") return { role, content: "text", name: "f", tool_call_id: id };
  const call = { id, type: "function", function: { name: "f", arguments: "{}" } };
  return { role, content: "text", ...tool_calls && { tool_calls: [call] } };
}

/** The template passed a limit on its work. Each such row takes about a second. */
export class RunawayError extends RowError {}

/** Templates word their refusals freely, so the cause is told by what they would accept. */
function refusal(
  { tokenizer }: Job,
  conversation: Conversation,
  options: ChatOptions,
  error: TemplateError,
): RowError {
  function objectionTo(messages: Message[]): string | undefined {
    try {
      renderPrompt(tokenizer, { ...conversation, messages }, renderOptions(options));
    } catch (error) {
      if (!(error instanceof TemplateError)) throw error;
      return error.reason;
    }
  }
  const { messages } = conversation;
  const rejected = `The template rejects the row: ${error.message}.`;
  if (isRunaway(error)) return new RunawayError("template-error", rejected);
  if (objectionTo(messages) !== undefined && objectionTo(parseToolArguments(messages)) === undefined) {
    return new RowError(
      "template-error",
      `${rejected} It takes tool arguments as objects, not as JSON strings. tokenwalk fix parses them.`,
    );
  }
  const isOrder = objectionTo(messages.map(simplified)) === error.reason &&
    objectionTo([{ role: "user" }, { role: "assistant" }].map(simplified)) === undefined;
  if (!isOrder) return new RowError("template-error", rejected);
  const order = messages.slice(0, 12).map(({ role }) => role).join(", ") +
    (messages.length > 12 ? ", …" : "");
  return new RowError("role-order", `${rejected} Its roles are ${order}.`);
}

/** Throws a `RowError` where the row is at fault. A `TypeError` from the steps would be a fault of ours. */
function encodeRow(job: Job, conversation: Conversation): PipelineResult<Labelled> {
  const { tokenizer, max_length, sanitize, train_on } = job;
  try {
    templateVariables(conversation.variables);
  } catch (error) {
    throw new RowError("unknown-shape", `chat_template_kwargs: ${(error as Error).message}`);
  }
  const length = { max_length, truncation: max_length !== null, padding: false };
  const options = {
    ...optionsForRow(job.options, conversation),
    ...length,
    sanitize_control_tokens: sanitize,
  };
  try {
    return runPipeline(tokenizer, conversation, options, {
      ...joinedTextSettings(tokenizer, options),
      train_on,
    });
  } catch (error) {
    if (error instanceof TemplateError) throw refusal(job, conversation, options, error);
    if (error instanceof TypeError || error instanceof ReferenceError) throw error;
    throw new RowError("unreadable-row", (error as Error).message);
  }
}

export function makeSample(job: Job, conversation: Conversation): Sample {
  const { prompts: [prompt], whole: [whole], batch } = encodeRow(job, conversation);
  const { length } = batch.input_ids[0];
  const start = job.tokenizer.truncation_side === "left" ? whole.input_ids.length - length : 0;
  return {
    job,
    conversation,
    messages: conversation.messages.map((message) => adaptContent(message, PLAIN_FORM).message),
    prompt,
    text: prompt.text,
    ids: whole.input_ids,
    offsets: whole.offset_mapping,
    labels: whole.labels,
    replies: trainedReplies(prompt, job.train_on),
    typed: typedControlTokens(job.tokenizer, prompt),
    kept: { start, end: start + length },
    batch,
  };
}

export const isTrainedAt = ({ labels }: Sample, index: number): boolean =>
  (labels[index] ?? IGNORED) !== IGNORED;

/** The index of the first token that ends after a place in the text. */
export function tokenAt({ offsets }: Sample, position: number): number {
  let low = 0;
  let high = offsets.length;
  while (low < high) {
    const middle = (low + high) >> 1;
    if (offsets[middle][1] > position) high = middle;
    else low = middle + 1;
  }
  return low;
}

export function rangeOf({ offsets, text }: Sample, index: number): Range {
  const [start, end] = offsets[index] ?? [text.length, text.length];
  return { start, end };
}

/** Where the prompt has the input at a path or, failing that, the start of its message. */
export function placeOf({ prompt }: Sample, index: number, path = ""): Range | undefined {
  const origins = prompt.origins.filter((origin) => (origin.path ? origin.message : origin.turn) === index);
  return origins.find((origin) => origin.path === path) ??
    origins.find((origin) => origin.path && origin.keys.at(-1) !== "role") ?? origins.at(-1);
}
