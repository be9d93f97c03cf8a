/**
 * The steps in their order. `applyChatTemplate`, `trace`, `chat`, `fit` and the tools all run this one pipeline, so
 * they cannot disagree. It prints nothing: `helpers/warnings.ts` has what a caller may want to print.
 *
 *     conversation ─▶ render ─▶ encode ─▶ mask ─▶ truncate ─▶ pad ─▶ batch
 */
import { type ApplyChatTemplateOptions, encoderOptions, renderOptions } from "../core/format/options.ts";
import type { Prompt } from "../core/format/prompt.ts";
import type { Diagnostic } from "../core/host/diagnostic.ts";
import { checkMessages } from "../core/messages/messages.ts";
import { findTooLong, type Tokens } from "../core/tokenizer/sequences.ts";
import { lengthSettings, type Truncation } from "../core/tokenizer/settings.ts";
import { type Batch, toBatch } from "../core/tokenizer/shape.ts";
import type { Tokenizer } from "../core/tokenizer/tokenizer.ts";
import { type ConversationOrMessages, isBatch, messagesOf } from "./conversation.ts";
import { encodePrompt } from "./encode.ts";
import { addLabels, type Labels, type TrainOn } from "./mask.ts";
import { padRows } from "./pad.ts";
import { renderPrompt } from "./render.ts";
import { truncate, truncateWithOverflow } from "./truncate.ts";

/** A row of tokens after the `mask` step. */
export type Labelled = Tokens & Labels & { offset_mapping: [number, number][] };

export interface PipelineResult<Row> {
  /** Each conversation's prompt. */
  prompts: Prompt[];
  /** Each prompt's tokens, before truncation and padding. */
  whole: Row[];
  /** What the model gets. */
  batch: Batch<Row>;
  /** For each row of the batch, the index of its conversation. With overflow, one conversation gives several rows. */
  samples: number[];
  /** The length options that had no effect, and rows that are too long for the model. */
  diagnostics: Diagnostic[];
}

export interface PipelineSettings {
  /** Which replies are trained. Without it, the `mask` step is skipped. */
  train_on?: TrainOn;
  /** Lets the tokenizer add its own special tokens, for a template that writes none. */
  add_special_tokens?: boolean;
  /** Changes a row's labels before it is truncated. */
  relabel?(row: Labelled, prompt: Prompt): Labelled;
}

export type OneOrBatch = ConversationOrMessages | readonly ConversationOrMessages[];

export function runPipeline(
  tokenizer: Tokenizer,
  given: OneOrBatch,
  options: ApplyChatTemplateOptions,
  settings: PipelineSettings & { train_on: TrainOn },
): PipelineResult<Labelled>;
export function runPipeline(
  tokenizer: Tokenizer,
  given: OneOrBatch,
  options: ApplyChatTemplateOptions,
  settings?: PipelineSettings,
): PipelineResult<Tokens>;
export function runPipeline(
  tokenizer: Tokenizer,
  given: OneOrBatch,
  options: ApplyChatTemplateOptions,
  { train_on, add_special_tokens = false, relabel }: PipelineSettings = {},
): PipelineResult<Tokens> {
  const forTemplate = renderOptions(options);
  const prompts = conversationsOf(given).map((one) => renderPrompt(tokenizer, one, forTemplate));

  const forEncoder = encoderOptions(options);
  const { truncation, padding, diagnostics } = lengthSettings(tokenizer, forEncoder);
  const forEachPrompt = {
    add_special_tokens,
    sanitize_control_tokens: options.sanitize_control_tokens,
    split_special_tokens: forEncoder.split_special_tokens,
    return_token_type_ids: forEncoder.return_token_type_ids,
    return_special_tokens_mask: forEncoder.return_special_tokens_mask,
    // A prompt gets offsets unless this is false. They take time, and only the mask needs them.
    return_offsets_mapping: forEncoder.return_offsets_mapping || (train_on ? undefined : false),
  };
  const whole = prompts.map((prompt): Tokens => {
    const [encoding] = encodePrompt(tokenizer, prompt, forEachPrompt);
    if (!train_on) return encoding;
    const masked = addLabels(encoding, prompt, train_on) as Labelled;
    return relabel ? relabel(masked, prompt) : masked;
  });

  const rowsByPrompt = whole.map((encoding) => truncation ? truncateRow(encoding, truncation) : [encoding]);
  const rows = rowsByPrompt.flat();
  if (options.max_length == null) diagnostics.push(...findTooLong(tokenizer, rows));

  const batch = padding ? padRows(rows, padding) : toBatch(rows);
  const samples = rowsByPrompt.flatMap((ownRows, index) => ownRows.map(() => index));
  return { prompts, whole, batch, samples, diagnostics };
}

/** A single conversation becomes a batch of one. */
export function conversationsOf(given: OneOrBatch): readonly ConversationOrMessages[] {
  if (!isBatch(given)) return [given];
  given.forEach((conversation, i) => checkMessages(messagesOf(conversation), `batch[${i}]`));
  return given;
}

function truncateRow(encoding: Tokens, truncation: Truncation): Tokens[] {
  if (truncation.overflow || truncation.strategy !== "longest_first") {
    return truncateWithOverflow(encoding, truncation);
  }
  return [truncate(encoding, { max_length: truncation.length, truncation_side: truncation.side })];
}
