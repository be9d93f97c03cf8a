/** The options of `generate`: the caller's come first, then generation_config.json's, then Python's defaults. */
import { BOOLEAN, checkValue, integerFrom, isRecord, POSITIVE, type Rule } from "../host/options.ts";
import type { Decoder } from "./decoder.ts";
import { tokenIdRule } from "./inputs.ts";
import type { LogitsProcessor, Processing, Speller } from "./processors.ts";
import { SAMPLING_RULES, type SamplingOptions } from "./sampling.ts";
import { refuseUnsupported, UNSUPPORTED_RULES, type UnsupportedOptions } from "./unsupported.ts";

/** The options of `generate`. For a filter or a penalty, `null` turns off what generation_config.json sets. */
export interface GenerateOptions extends SamplingOptions, UnsupportedOptions {
  /** The most tokens to add. */
  max_new_tokens?: number | null;
  /** The most tokens in all, the prompt and its padding included. `max_new_tokens` wins over it. */
  max_length?: number | null;
  /** Forbids the stop tokens until this many were added. */
  min_new_tokens?: number | null;
  /** Draws each token by its probability. `false` takes the likeliest. */
  do_sample?: boolean | null;
  /** Makes sampling repeatable. The draws are not PyTorch's. */
  seed?: number | null;
  /** Above 1, makes the tokens that a row already has less likely. */
  repetition_penalty?: number | null;
  /** No sequence of this many tokens may occur twice. The prompt counts too. */
  no_repeat_ngram_size?: number | null;
  /** Sequences of IDs that are never completed. The prompt may hold their start. A stop token alone is not forbidden. */
  bad_words_ids?: readonly (readonly number[])[] | null;
  /** How many times each row is continued, when sampling. The copies of a row stand together in the result. */
  num_return_sequences?: number | null;
  /** The IDs that are never chosen. */
  suppress_tokens?: readonly number[] | null;
  /** Your own changes to the scores. They come after the options above, and before the sampling filters. */
  logits_processor?: LogitsProcessor | readonly LogitsProcessor[] | null;
  /** A row ends with the token that completes one of these. It needs `tokenizer`, to know the tokens' text. */
  stop_strings?: string | readonly string[] | null;
  tokenizer?: Speller | null;
  /** A row ends at any of these. With `[]` it runs to the length limit. */
  eos_token_id?: number | number[] | null;
  /** Fills the rows that end early. */
  pad_token_id?: number | null;
  /** `false` reads the whole text again for every new token. */
  use_cache?: boolean | null;
  /** Gives `{ sequences, scores }` in place of the sequences alone. */
  return_dict_in_generate?: boolean | null;
  /** Adds each step's scores to that object. */
  output_scores?: boolean | null;
  /** Runs a right-padded batch as Python does. Its shorter rows get wrong answers, so use it only to show that. */
  allow_right_padding?: boolean | null;
  /** Stops generation between steps, by throwing the signal's reason. */
  signal?: AbortSignal | null;
}

const isId = integerFrom(0).accepts;

export const GENERATE_RULES: Readonly<Record<keyof GenerateOptions, Rule>> = {
  max_new_tokens: integerFrom(1),
  max_length: integerFrom(1),
  min_new_tokens: integerFrom(0),
  do_sample: BOOLEAN,
  ...SAMPLING_RULES,
  // Python lets 0 pass as long as nothing is sampled.
  temperature: {
    accepts: (value) => value === 0 || SAMPLING_RULES.temperature.accepts(value),
    remedy: SAMPLING_RULES.temperature.remedy,
  },
  seed: integerFrom(0),
  repetition_penalty: POSITIVE,
  no_repeat_ngram_size: integerFrom(0),
  bad_words_ids: {
    accepts: (words) =>
      Array.isArray(words) && words.every((ids) => Array.isArray(ids) && ids.length > 0 && ids.every(isId)),
    remedy: "a list of lists of token IDs, such as [[7], [8, 9]]",
  },
  num_return_sequences: integerFrom(1),
  suppress_tokens: { accepts: (ids) => Array.isArray(ids) && ids.every(isId), remedy: "a list of token IDs" },
  logits_processor: {
    accepts: (given) => [given].flat().every((one) => typeof one === "function"),
    remedy: "a function (input_ids, scores) => scores, or a list of them",
  },
  stop_strings: {
    accepts: (given) => [given].flat().every((one) => typeof one === "string" && one !== ""),
    remedy: "a string that is not empty, or a list of them",
  },
  tokenizer: {
    accepts: (value) => isRecord(value) && "pipeline" in value,
    remedy: "what loadTokenizer gives",
  },
  eos_token_id: { accepts: (ids) => [ids].flat().every(isId), remedy: "a token ID or a list of them" },
  pad_token_id: { accepts: isId, remedy: "a token ID" },
  use_cache: BOOLEAN,
  return_dict_in_generate: BOOLEAN,
  output_scores: BOOLEAN,
  allow_right_padding: BOOLEAN,
  ...UNSUPPORTED_RULES,
  signal: { accepts: (value) => value instanceof AbortSignal, remedy: "an AbortSignal" },
};

const DEFAULT_NEW_TOKENS = 20;
const DEFAULT_TOP_K = 50;

/** As in Python, a caller's `null` turns these off. For any other option it means "not given". */
const OFF_WITH_NULL: readonly (keyof GenerateOptions)[] = [
  "temperature",
  "top_k",
  "top_p",
  "min_p",
  "repetition_penalty",
  "no_repeat_ngram_size",
  "min_new_tokens",
  "bad_words_ids",
  "num_return_sequences",
  "suppress_tokens",
  "stop_strings",
];

/** The keys that Python takes from config.json when a model has no generation_config.json. */
export const GENERATION_KEYS: readonly string[] = ["bos_token_id", ...Object.keys(GENERATE_RULES)];

export interface GenerationSettings {
  /** The length at which every row stops, and the option that set it. */
  length: number;
  limit: "max_new_tokens" | "max_length";
  /** Whether the context window comes before the limit that was asked for. */
  endsAtWindow: boolean;
  /** Absent when the likeliest token is taken. */
  sampling?: SamplingOptions;
  processing: Processing;
  stopStrings?: { strings: string[]; tokenizer: Speller };
  eos: number[];
  pad?: number;
  cached: boolean;
  asObject: boolean;
  withScores: boolean;
  allowsRightPadding: boolean;
  /** How many rows each row of the input becomes. */
  copies: number;
  /** For the caller to print. */
  warnings: string[];
}

/** `options` have passed GENERATE_RULES. `width` is the prompt's length. */
export function resolveSettings(
  caller: string,
  options: GenerateOptions,
  stored: Readonly<Record<string, unknown>>,
  { vocabulary, window }: Decoder,
  width: number,
): GenerationSettings {
  const placeOf = (name: keyof GenerateOptions) =>
    `${options[name] == null ? "generation_config.json" : caller}: ${name}`;
  function read<Name extends keyof GenerateOptions>(name: Name, rule = GENERATE_RULES[name]) {
    if (options[name] === null && OFF_WITH_NULL.includes(name)) return undefined;
    const value = options[name] ?? stored[name] ?? undefined;
    if (value !== undefined) checkValue(placeOf(name), value, rule);
    return value as NonNullable<GenerateOptions[Name]> | undefined;
  }
  const warnings: string[] = [];
  const warn = (message: string) => warnings.push(message);
  const warnUnused = (name: keyof GenerateOptions, reason: string) => {
    if (options[name] != null) warn(`${caller}: ${name} has no effect ${reason}.`);
  };

  const sampling = read("do_sample")
    ? {
      temperature: read("temperature", SAMPLING_RULES.temperature),
      top_k: options.top_k === null ? undefined : read("top_k") ?? DEFAULT_TOP_K,
      top_p: read("top_p"),
      min_p: read("min_p"),
    }
    : undefined;
  for (const name of ["temperature", "top_k", "top_p", "min_p", "seed"] as const) {
    if (!sampling) warnUnused(name, "while the likeliest token is taken. Pass do_sample: true to use it");
  }
  refuseUnsupported(caller, options, stored, Boolean(sampling));

  const copies = read("num_return_sequences") ?? 1;
  if (copies > 1 && !sampling) {
    throw new RangeError(
      `${
        placeOf("num_return_sequences")
      } is ${copies}, but the likeliest token is taken, so all would be the same. ` +
        "Pass do_sample: true, or num_return_sequences: 1.",
    );
  }

  const asObject = read("return_dict_in_generate") ?? false;
  if (options.output_scores && !asObject) {
    warnUnused("output_scores", "without return_dict_in_generate: true");
  }

  const added = read("max_new_tokens");
  if (added) warnUnused("max_length", `because ${placeOf("max_new_tokens")} is ${added}, which comes first`);
  const total = added ? width + added : read("max_length");
  const length = total ?? Math.min(width + DEFAULT_NEW_TOKENS, window);
  if (length <= width) {
    const limit = total ? placeOf("max_length") : "config.json: max_position_embeddings";
    throw new RangeError(
      `${limit} is ${length}, and the prompt alone has ${width} tokens. Pass max_new_tokens, or shorten it.`,
    );
  }
  if (width >= window) {
    throw new RangeError(
      `${caller}: the prompt has ${width} tokens, and this model's context window is ${window}. Shorten it, as fit() does.`,
    );
  }
  if (!total) {
    warn(`${caller} adds at most ${length - width} tokens by default. Pass max_new_tokens to choose.`);
  }

  const tokenId = tokenIdRule(vocabulary);
  const eos = [read("eos_token_id") ?? []].flat();
  for (const id of eos) checkValue(placeOf("eos_token_id"), id, tokenId);
  for (const id of options.suppress_tokens ?? []) checkValue(placeOf("suppress_tokens"), id, tokenId);
  const badWords = read("bad_words_ids") ?? [];
  for (const id of badWords.flat()) checkValue(placeOf("bad_words_ids"), id, tokenId);
  const fewest = read("min_new_tokens") ?? 0;
  if (width + fewest > length) {
    warn(`${placeOf("min_new_tokens")} is ${fewest}, but only ${length - width} tokens may be added.`);
  }

  const [strings, { tokenizer }] = [[read("stop_strings") ?? []].flat(), options];
  if (strings.length && !tokenizer) {
    const override = options.stop_strings == null ? ", or stop_strings: null" : "";
    throw new TypeError(
      `${placeOf("stop_strings")} needs the tokens' text. Pass { tokenizer } too${override}.`,
    );
  }
  // Some published files say -1 for "no padding token".
  const unset = options.pad_token_id == null && stored.pad_token_id === -1;
  return {
    length: Math.min(length, window),
    limit: added && length <= window ? "max_new_tokens" : "max_length",
    endsAtWindow: length > window,
    sampling,
    processing: {
      repetition_penalty: read("repetition_penalty") ?? 1,
      no_repeat_ngram_size: read("no_repeat_ngram_size") ?? 0,
      minLength: width + fewest,
      eos,
      bad_words_ids: badWords.filter((ids) => ids.length > 1 || !eos.includes(ids[0])),
      suppress_tokens: [...read("suppress_tokens") ?? []],
      logits_processor: [options.logits_processor ?? []].flat(),
    },
    stopStrings: strings.length && tokenizer ? { strings, tokenizer } : undefined,
    eos,
    pad: (unset ? undefined : read("pad_token_id", tokenId)) ?? eos[0],
    cached: read("use_cache") ?? true,
    asObject,
    withScores: asObject && (read("output_scores") ?? false),
    allowsRightPadding: options.allow_right_padding ?? false,
    copies,
    warnings,
  };
}
