/** Every token of a prompt, with where it came from and whether it is trained. */
import { type ApplyChatTemplateOptions, renderOptions } from "../core/format/options.ts";
import type { Origin, Prompt } from "../core/format/prompt.ts";
import { overlapping, type Range } from "../core/format/ranges.ts";
import type { Diagnostic } from "../core/host/diagnostic.ts";
import { checkValue, fullMessage, OBJECT } from "../core/host/options.ts";
import { type ConversationOrMessages, isBatch } from "../steps/conversation.ts";
import { isTrained, type Reason, TRAIN_ON, type TrainOn } from "../steps/mask.ts";
import { conversationsOf, type OneOrBatch, type PipelineSettings, runPipeline } from "../steps/pipeline.ts";
import { optionWarnings, printWarnings } from "../steps/helpers/warnings.ts";
import { convertIdsToTokens } from "../core/tokenizer/lookup.ts";
import type { Tokens } from "../core/tokenizer/sequences.ts";
import type { Tokenizer } from "../core/tokenizer/tokenizer.ts";
import { findMaskDoubts } from "./doubts.ts";

/** The part of a prompt's `Origin` that lies under one token. */
export type TokenOrigin = Pick<Origin, "start" | "end" | "path" | "from" | "to" | "line" | "column">;

export interface TracedToken {
  id: number;
  /** The vocabulary's spelling. */
  spelling: string;
  /** Its characters: `trace.text.slice(start, end)`. Tokens that share a character each have all of it. */
  text: string;
  start: number;
  end: number;
  special: boolean;
  sources: TokenOrigin[];
  trained: boolean;
  reason: Reason;
}

export interface Trace {
  /** The whole prompt, even where truncation cut its tokens. */
  text: string;
  tokens: TracedToken[];
  input_ids: number[];
  attention_mask: number[];
  /** The IDs, with -100 for each token that is not trained. */
  labels: number[];
  /** The template's source, which `sources` point into. */
  template: string;
  /** Where the mask could not be inferred with certainty. */
  warnings: string[];
}

export interface TraceOptions extends ApplyChatTemplateOptions {
  train_on?: TrainOn;
}

/**
 * Runs the pipeline on a conversation or a batch, and explains each token: its text, its sources and its place in the training
 * mask. It takes the options of `applyChatTemplate`, except those that choose its return shape.
 *
 * @example
 * ```ts
 * import assert from "node:assert/strict";
 * import { loadTokenizer, trace } from "tokenwalk";
 *
 * const { tokens } = trace(await loadTokenizer("smollm2"), [{ role: "user", content: "Name a knot." }]);
 * const [source] = tokens.find((token) => token.text === " knot")!.sources;
 * assert.deepEqual([source.path, source.from, source.to], ["messages[0].content", 6, 11]);
 * ```
 */
export function trace(tokenizer: Tokenizer, messages: ConversationOrMessages, options?: TraceOptions): Trace;
export function trace(
  tokenizer: Tokenizer,
  batch: readonly ConversationOrMessages[],
  options?: TraceOptions,
): Trace[];
export function trace(
  tokenizer: Tokenizer,
  messages: OneOrBatch,
  options: TraceOptions = {},
): Trace | Trace[] {
  const { traces, diagnostics } = buildTraces(tokenizer, messages, options);
  printWarnings(diagnostics, options);
  return isBatch(messages) ? traces : traces[0];
}

/** `trace` for one conversation, without its printed warnings. */
export function buildTrace(
  tokenizer: Tokenizer,
  conversation: ConversationOrMessages,
  options: TraceOptions,
  settings?: PipelineSettings,
): Trace {
  return buildTraces(tokenizer, conversation, options, settings).traces[0];
}

export function buildTraces(
  tokenizer: Tokenizer,
  messages: OneOrBatch,
  given: TraceOptions,
  settings?: PipelineSettings,
): { traces: Trace[]; diagnostics: Diagnostic[] } {
  checkValue("trace: options", given, OBJECT);
  const { train_on = "all", ...options } = given;
  checkValue("trace: train_on", train_on, TRAIN_ON);
  if (options.return_tensors || options.tokenizer_kwargs?.return_overflowing_tokens) {
    throw new TypeError(
      "trace gives one plain row for each conversation. For tensors or overflow use applyChatTemplate.",
    );
  }
  // Some tokenizers trim the offsets that are asked for, and then a space would have no token.
  options.tokenizer_kwargs &&= { ...options.tokenizer_kwargs, return_offsets_mapping: undefined };
  const { prompts, batch, diagnostics } = runPipeline(tokenizer, messages, options, {
    ...settings,
    train_on,
  });
  const conversations = conversationsOf(messages);

  const traces = prompts.map((prompt, row): Trace => {
    const { text, template } = prompt;
    const [input_ids, attention_mask, labels] = [
      batch.input_ids[row],
      batch.attention_mask[row],
      batch.labels[row],
    ];
    const [offset_mapping, reasons] = [batch.offset_mapping[row], batch.reasons[row]];
    const tokens = traceTokens(tokenizer, prompt, { input_ids, offset_mapping, reasons });
    const warnings = findMaskDoubts(conversations[row], prompt, train_on).map(fullMessage);
    return { text, tokens, input_ids, attention_mask, labels, template, warnings };
  });
  return {
    traces,
    diagnostics: [...optionWarnings(conversations, prompts, renderOptions(options)), ...diagnostics],
  };
}

/** Describes each token of a masked row, with the origins that it overlaps. */
export function traceTokens(
  tokenizer: Tokenizer,
  { text, origins, template }: Prompt,
  { input_ids, offset_mapping, reasons }: Pick<Tokens, "input_ids" | "offset_mapping"> & {
    reasons: Reason[];
  },
): TracedToken[] {
  const special = new Set(tokenizer.added_tokens.filter((token) => token.special).map((token) => token.id));
  const spellings = convertIdsToTokens(tokenizer, input_ids);
  const offsets = withComposedMarks(text, offset_mapping!);
  return input_ids.map((id, i) => {
    const [start, end] = offsets[i];
    return {
      id,
      spelling: spellings[i]!,
      text: text.slice(start, end),
      start,
      end,
      special: special.has(id),
      sources: overlapping(origins, start, end).map((origin) => sourceOf(origin, { start, end }, template)),
      trained: isTrained(reasons[i]),
      reason: reasons[i],
    };
  });
}

/** Accents, and the vowels and final consonants of decomposed Hangul. */
const MARKS = /^[\p{M}\u1160-\u11ff\uff9e\uff9f]+/u;

/**
 * A normalizer that composes e and its accent into é gives the token the offsets of the e alone, as in Python. This
 * extends each token over the marks after it that lie in no token.
 */
export function withComposedMarks(text: string, offsets: readonly [number, number][]): [number, number][] {
  const extended = [...offsets];
  let next = text.length;
  for (let i = offsets.length - 1; i >= 0; i--) {
    const [start, end] = offsets[i];
    if (start === end) continue;
    // Tokens that share a character end together.
    if (offsets[i + 1]?.[1] === end) extended[i] = [start, extended[i + 1][1]];
    else if (end < next) extended[i] = [start, end + (MARKS.exec(text.slice(end, next))?.[0].length ?? 0)];
    next = start;
  }
  return extended;
}

/** The part of an origin that lies under a token. The range in the source is narrowed too, if the text is an exact copy. */
function sourceOf(origin: Origin, token: Range, template: string): TokenOrigin {
  const [start, end] = [Math.max(origin.start, token.start), Math.min(origin.end, token.end)];
  const { path, from, to, line, column } = origin;
  const source = { start, end, path, from, to, line, column };
  if (to - from !== origin.end - origin.start) return source;
  source.from += start - origin.start;
  source.to -= origin.end - end;
  if (path !== null) return source;
  // The template's own text may run over several lines, and a token lies on one of them.
  const lines = template.slice(from, source.from).split("\n");
  const last = lines[lines.length - 1].length;
  return { ...source, line: line + lines.length - 1, column: lines.length > 1 ? last + 1 : column + last };
}
