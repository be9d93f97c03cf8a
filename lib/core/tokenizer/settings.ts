/** The options of `encode`, with Python's defaults applied. */
import type { Diagnostic } from "../host/diagnostic.ts";
import { ANYTHING, BOOLEAN, checkValue, integerFrom, oneOf, quote, type Rule } from "../host/options.ts";
import { SIDE, type Side, type Tokenizer } from "./tokenizer.ts";

/** One text, a batch, or with `is_split_into_words` the words of either. */
export type Texts = string | readonly string[] | readonly (readonly string[])[];
export type Strategy = "longest_first" | "only_first" | "only_second";

export interface EncodeOptions {
  text_pair?: Texts | null;
  text_target?: Texts | null;
  text_pair_target?: Texts | null;
  add_special_tokens?: boolean;
  split_special_tokens?: boolean;
  is_split_into_words?: boolean;
  padding?: boolean | "longest" | "max_length" | "do_not_pad";
  padding_side?: Side | null;
  pad_to_multiple_of?: number | null;
  truncation?: boolean | Strategy | "do_not_truncate" | null;
  max_length?: number | null;
  stride?: number;
  return_tensors?: "pt" | "np" | null;
  return_attention_mask?: boolean | null;
  return_token_type_ids?: boolean | null;
  return_special_tokens_mask?: boolean;
  return_offsets_mapping?: boolean;
  return_overflowing_tokens?: boolean;
  return_length?: boolean;
  verbose?: boolean;
}

export const ENCODE_RULES: Readonly<Record<keyof EncodeOptions, Rule>> = {
  text_pair: ANYTHING,
  text_target: ANYTHING,
  text_pair_target: ANYTHING,
  add_special_tokens: BOOLEAN,
  split_special_tokens: BOOLEAN,
  is_split_into_words: BOOLEAN,
  padding: oneOf(true, false, "longest", "max_length", "do_not_pad"),
  padding_side: SIDE,
  pad_to_multiple_of: integerFrom(1),
  truncation: oneOf(true, false, "longest_first", "only_first", "only_second", "do_not_truncate"),
  max_length: integerFrom(0),
  stride: integerFrom(0),
  return_tensors: oneOf("pt", "np"),
  return_attention_mask: BOOLEAN,
  return_token_type_ids: BOOLEAN,
  return_special_tokens_mask: BOOLEAN,
  return_offsets_mapping: BOOLEAN,
  return_overflowing_tokens: BOOLEAN,
  return_length: BOOLEAN,
  verbose: BOOLEAN,
};

export interface Truncation {
  strategy: Strategy;
  length: number;
  side: Side;
  stride: number;
  /** Whether the tokens that are cut off are kept as further rows. */
  overflow: boolean;
}

/** How `pad` fills rows up. */
export interface PadOptions {
  pad_token_id: number | null;
  /** "right" by default. Generation needs "left", so that each row ends with its last real token. */
  padding_side?: Side;
  /** The width to pad to. Without it, the longest row sets the width. `pad` refuses a row that is longer. */
  max_length?: number | null;
  /** Rounds the width up. */
  pad_to_multiple_of?: number | null;
}

/** Python takes a `model_max_length` above this to mean that there is none. */
const LARGE = 1e20;

/** Decides how rows are cut and padded, and lists each option that will have no effect. */
export function lengthSettings(
  tokenizer: Tokenizer,
  options: EncodeOptions,
): { truncation?: Truncation; padding?: PadOptions; diagnostics: Diagnostic[] } {
  const { max_length, pad_to_multiple_of, stride, return_overflowing_tokens } = options;
  const pad = options.padding ?? false;
  // For compatibility with its old versions, Python truncates when only max_length is given.
  const cut = options.truncation ?? (max_length != null && pad === false);
  const length = max_length ?? (tokenizer.model_max_length > LARGE ? undefined : tokenizer.model_max_length);
  const wantsCut = cut !== false && cut !== "do_not_truncate";
  const cuts = wantsCut && length !== undefined;
  const pads = pad === "max_length" ? length !== undefined : pad !== false && pad !== "do_not_pad";

  const diagnostics: Diagnostic[] = [];
  function noteUnused(given: unknown, name: string, why: string): void {
    if (given) {
      diagnostics.push({ rule: "no-effect", severity: "warning", message: `${name} has no effect ${why}.` });
    }
  }
  const unlimited = "without max_length, because this tokenizer states no model_max_length";
  noteUnused(wantsCut && !cuts, "truncation", unlimited);
  noteUnused(pad === "max_length" && !pads, 'padding: "max_length"', unlimited);
  noteUnused(
    max_length != null && !cuts && pad !== "max_length",
    "max_length",
    'without truncation: true or padding: "max_length"',
  );
  noteUnused(pad_to_multiple_of && !pads, "pad_to_multiple_of", "without padding");
  noteUnused(options.padding_side && !pads, "padding_side", "without padding");
  noteUnused(return_overflowing_tokens && !cuts, "return_overflowing_tokens", "without truncation");
  noteUnused(
    stride && !(cuts && return_overflowing_tokens),
    "stride",
    "without truncation and return_overflowing_tokens",
  );
  if (cuts && pads && pad_to_multiple_of && length % pad_to_multiple_of !== 0) {
    throw new RangeError(
      `Rows cut to ${length} tokens would be padded past that again, to a multiple of ${pad_to_multiple_of}. ` +
        "Use a max_length that is a multiple of pad_to_multiple_of.",
    );
  }
  return {
    diagnostics,
    truncation: !cuts ? undefined : {
      strategy: cut === true ? "longest_first" : cut,
      length,
      side: sideOf(tokenizer, "truncation_side"),
      stride: stride ?? 0,
      overflow: return_overflowing_tokens ?? false,
    },
    padding: !pads ? undefined : {
      pad_token_id: padId(tokenizer),
      max_length: pad === "max_length" ? length : undefined,
      pad_to_multiple_of,
      padding_side: options.padding_side ?? sideOf(tokenizer, "padding_side"),
    },
  };
}

function sideOf(tokenizer: Tokenizer, name: "padding_side" | "truncation_side"): Side {
  checkValue(`tokenizer.${name}`, tokenizer[name], SIDE);
  return tokenizer[name];
}

function padId({ pad_token, pipeline }: Tokenizer): number {
  const id = pad_token == null ? undefined : pipeline.id(pad_token);
  if (id !== undefined) return id;
  throw new Error(
    `Padding needs a token of the vocabulary, and tokenizer.pad_token is ${quote(pad_token)}. ` +
      "Set one, such as tokenizer.pad_token = tokenizer.eos_token.",
  );
}
