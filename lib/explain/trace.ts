/** Every token of a prompt, with where it came from and whether it is trained. */
import { checkValue, isRecord, oneOf } from "../options.ts";
import type { Span } from "../template/render.ts";
import type { Tokenizer } from "../tokens/tokenizer.ts";
import { convertIdsToTokens } from "../tokens/lookup.ts";
import { encodePrompts, renderAll } from "../steps/apply.ts";
import { findMask, isTrained, type Reason, tokenReasons, type TrainOn } from "../steps/mask.ts";
import { type Conversation, isBatch } from "../chat/messages.ts";
import type { ChatOptions } from "../chat/options.ts";
import { overlapping } from "../chat/ranges.ts";

/** Where some characters of the prompt came from. */
export interface Source {
  /** Their place in the prompt's text. */
  start: number;
  end: number;
  /** A path into the input, such as `messages[2].content`, or null for the template's own text. */
  path: string | null;
  /** Their place in that input's string, or in the template's source. */
  from: number;
  to: number;
  /** The place in the template that holds them or wrote them. */
  line: number;
  column: number;
}

export interface TracedToken {
  id: number;
  /** The vocabulary's spelling. */
  spelling: string;
  /** Its characters: `trace.text.slice(start, end)`. Tokens that share a character each have all of it. */
  text: string;
  start: number;
  end: number;
  special: boolean;
  sources: Source[];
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

export interface TraceOptions extends ChatOptions {
  train_on?: TrainOn;
}

/** The label that a loss function skips. */
export const IGNORED = -100;

/** The part of a span that lies under a token. Only a verbatim copy can be narrowed at its source too. */
function clip(
  { input, start, end, from, to, line, column }: Span,
  token: { start: number; end: number },
): Source {
  const [lead, trail] = [Math.max(0, token.start - start), Math.max(0, end - token.end)];
  if (to - from === end - start) [from, to] = [from + lead, to - trail];
  return { start: start + lead, end: end - trail, path: input?.path ?? null, from, to, line, column };
}

/** Takes the options of `applyChatTemplate`, less those that choose its return shape. */
export function trace(tokenizer: Tokenizer, messages: Conversation, options?: TraceOptions): Trace;
export function trace(tokenizer: Tokenizer, batch: readonly Conversation[], options?: TraceOptions): Trace[];
export function trace(
  tokenizer: Tokenizer,
  messages: Conversation | readonly Conversation[],
  given: TraceOptions = {},
): Trace | Trace[] {
  checkValue("trace: options", given, { accepts: isRecord, remedy: "an object" });
  const { train_on = "all", ...options } = given;
  checkValue("trace: train_on", train_on, oneOf("all", "last"));
  if (options.return_tensors || options.tokenizer_kwargs?.return_overflowing_tokens) {
    throw new TypeError(
      "trace gives one plain row for each conversation. For tensors or overflow use applyChatTemplate.",
    );
  }
  const prompts = renderAll(tokenizer, messages, options);
  const special = new Set(tokenizer.added_tokens.filter((token) => token.special).map((token) => token.id));

  const traces = encodePrompts(tokenizer, prompts, options, true).map((row): Trace => {
    const { template, rendered: { text, spans } } = prompts[row.sample];
    const { input_ids, attention_mask, starts, ends } = row as Required<typeof row>;
    const { regions, doubts } = findMask(prompts[row.sample], train_on);
    const reasons = tokenReasons({ starts, ends, attention_mask }, regions);
    const spellings = convertIdsToTokens(tokenizer, input_ids);
    const tokens = input_ids.map((id, i): TracedToken => {
      const [start, end] = [starts[i], ends[i]];
      return {
        id,
        spelling: spellings[i]!,
        text: text.slice(start, end),
        start,
        end,
        special: special.has(id),
        sources: overlapping(spans, start, end).map((span) => {
          const source = clip(span, { start, end });
          return span.input ? source : { ...source, ...placeOf(template, span, source.from) };
        }),
        trained: isTrained(reasons[i]),
        reason: reasons[i],
      };
    });
    const labels = tokens.map(({ id, trained }) => trained ? id : IGNORED);
    return { text, tokens, input_ids, attention_mask, labels, template, warnings: doubts };
  });
  return isBatch(messages) ? traces : traces[0];
}

/** The template's own text may run over several lines, and a token lies on one of them. */
function placeOf(template: string, span: Span, offset: number): { line: number; column: number } {
  const lines = template.slice(span.from, offset).split("\n");
  const last = lines[lines.length - 1].length;
  return { line: span.line + lines.length - 1, column: lines.length > 1 ? last + 1 : span.column + last };
}
