/** One row as a trainer would see it: the pipeline's result, laid out for the checks. */
import { adaptContent, PLAIN_FORM } from "../../core/format/adapt.ts";
import type { Messages } from "../../core/messages/messages.ts";
import { type RenderOptions, templateVariables } from "../../core/format/options.ts";
import type { Prompt, Reply } from "../../core/format/prompt.ts";
import type { Range } from "../../core/format/ranges.ts";
import { RowError } from "../../core/messages/row-error.ts";
import { typedControlTokens } from "../../core/format/sanitize.ts";
import type { Row, TemplateInputs } from "../../core/messages/shapes.ts";
import type { Conversation } from "../../steps/conversation.ts";
import { IGNORED, trainedReplies, type TrainOn } from "../../steps/mask.ts";
import { type Labelled, type PipelineResult, runPipeline } from "../../steps/pipeline.ts";
import { joinedTextSettings } from "../read/no-template.ts";
import { TemplateError } from "../../core/jinja/render.ts";
import type { Tokenizer } from "../../core/tokenizer/tokenizer.ts";
import type { Renames } from "../read/columns.ts";
import { explainRefusal } from "./refusal.ts";

/** What every row of one audit shares. */
export interface Job {
  tokenizer: Tokenizer;
  /** The template and its variables. */
  options: RenderOptions;
  max_length: number | null;
  train_on: TrainOn;
  sanitize: boolean;
  /** Whether there is no chat template, and a row's strings are joined as TRL joins them. */
  joinsText: boolean;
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
  /** The tokens that `max_length` leaves, as a range of indices. */
  kept: Range;
}

/** What a check may need besides its sample. */
export interface RowContext {
  /** The row as it is stored, and which side of a pair the sample is. */
  row: Row;
  side?: "chosen" | "rejected";
  /** The rules whose messages nobody will read. */
  onlyCounted: ReadonlySet<string>;
}

/** A row's own tools, documents and variables override those that were given for all rows. Its template is fixed. */
export function optionsForRow(
  options: RenderOptions,
  { tools, documents, variables }: TemplateInputs,
): RenderOptions {
  const { chat_template } = options;
  return { ...options, ...variables, ...tools && { tools }, ...documents && { documents }, chat_template };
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
    if (error instanceof TemplateError) throw explainRefusal(tokenizer, conversation, options, error);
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
  };
}

export function countTrained(labels: readonly number[]): number {
  return labels.reduce((count, label) => label === IGNORED ? count : count + 1, 0);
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

/** The span of the text that the token at an index covers. */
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
