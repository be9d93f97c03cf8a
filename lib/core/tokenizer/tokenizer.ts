/** A loaded tokenizer: plain data that every step takes as its first argument. */
import { checkValue, isRecord, oneOf, type Rule } from "../host/options.ts";
import type { Stages } from "./definition.ts";
import type { Pipeline } from "./pipeline.ts";

export type Side = "left" | "right";
export const SIDE: Rule = oneOf("left", "right");

/** Which variant a tokenizer follows: tokenizer.json's, or that of Python's `AutoTokenizer`. */
export type Like = "file" | "python";
export const LIKE: Rule = oneOf("file", "python");

export type Config = Record<string, unknown>;

/** What is known of the other variant. It is plain data, so that it reaches worker threads. */
export interface Variants {
  python_class?: string;
  /** The stages of the variant that the tokenizer does not follow, unless they give the same IDs. */
  other?: Stages;
  /** Why Python's variant is not known. */
  unknown?: string;
}

/**
 * Fields that are not read-only can be assigned, as in Python. `{ ...tokenizer, padding_side: "left" }` is a
 * cheap copy. Its `*_token_id` fields are the values at the time of copying; the steps go by `*_token`.
 */
export interface Tokenizer {
  name_or_path: string;
  /** The commit that the files came from; `null` for a folder. */
  revision: string | null;
  readonly like: Like;
  /** Jinja source, or several sources by name. */
  chat_template: string | Record<string, string> | null;
  /** How to read its replies, if its makers say. `parseResponse` follows it. */
  response_template?: object | null;
  padding_side: Side;
  truncation_side: Side;
  /** 1e30 where the files state no limit. */
  model_max_length: number;
  bos_token: string | null;
  eos_token: string | null;
  unk_token: string | null;
  sep_token: string | null;
  pad_token: string | null;
  cls_token: string | null;
  mask_token: string | null;
  readonly bos_token_id: number | null;
  readonly eos_token_id: number | null;
  readonly unk_token_id: number | null;
  readonly pad_token_id: number | null;
  /** Without the added tokens, as in Python. */
  readonly vocab_size: number;
  readonly added_tokens: readonly { id: number; content: string; special: boolean }[];
  /** tokenizer_config.json, with what Python would fill in from the other files and from its defaults. */
  readonly config: Record<string, unknown>;
  /** The local path of each file that was read, by its name. */
  readonly files: Record<string, string>;
  /** Internal: may change in any release. */
  readonly pipeline: Pipeline;
  /** Internal: may change in any release. */
  readonly variants: Variants;
  /** Internal: the window that the model's config.json states. Read it through `contextWindow`. */
  readonly model_window: number | null;
  /** Internal: how many embeddings config.json states, and the IDs that need none. Null if it states no number. */
  readonly embeddings: { count: number; placeholders: number[] } | null;
  /** Internal: the IDs at which generation stops, and the file that lists them. Null if no file does. */
  readonly stops: { ids: number[]; file: string } | null;
}

export const TOKEN_ROLES = [
  "bos_token",
  "eos_token",
  "unk_token",
  "sep_token",
  "pad_token",
  "cls_token",
  "mask_token",
] as const;

/** Python's stand-in for "no limit". */
export const NO_LIMIT = 1e30;

/** A token in a config file is its text, or an object with that as `content`. */
export function contentOf(token: unknown): string | null {
  const content = isRecord(token) ? token.content : token;
  return typeof content === "string" ? content : null;
}

/** The tokens that a config names, by role: the usual ones, and the model's own such as `image_token`. */
export function namedTokens(config: Record<string, unknown>): Record<string, string> {
  const named: Record<string, string> = {};
  for (const group of [config, config.extra_special_tokens, config.model_specific_special_tokens]) {
    if (!isRecord(group)) continue;
    for (const role in group) {
      const content = group !== config || role.endsWith("_token") ? contentOf(group[role]) : null;
      if (content !== null) named[role] = content;
    }
  }
  return named;
}

/** Python's `special_tokens_map`: the variables that every template is given. */
export function specialTokens(tokenizer: Tokenizer): Record<string, string> {
  const named = namedTokens(tokenizer.config);
  for (const role of TOKEN_ROLES) {
    const token = tokenizer[role];
    if (token != null) named[role] = token;
    else if (role in named) delete named[role];
  }
  return named;
}

/** A token's ID. As in Python, one that the vocabulary lacks gets the ID of `unk_token`, or `null`. */
export function tokenId({ pipeline, unk_token }: Tokenizer, token: string | null): number | null {
  if (token == null) return null;
  return pipeline.id(token) ?? (unk_token == null ? null : pipeline.id(unk_token) ?? null);
}

const TOKENIZER: Rule = {
  accepts: (value) => isRecord(value) && "pipeline" in value,
  remedy: "what `await loadTokenizer(…)` gives",
};

export function checkTokenizer(caller: string, tokenizer: Tokenizer): void {
  checkValue(`${caller}: tokenizer`, tokenizer, TOKENIZER);
}
