/** Looks tokens up in the vocabulary. Spellings are the vocabulary's own: `Ġworld`, not ` world`. */
import { BOOLEAN, checkOptions, checkValue, isRecord, type Rule, TEXT } from "../host/options.ts";
import { segment } from "./segment.ts";
import { checkTokenizer, tokenId, type Tokenizer } from "./tokenizer.ts";

export type Id = number | bigint;
/** A list or a typed array. */
export type Ids = ArrayLike<Id>;

const ID: Rule = {
  accepts: (value) =>
    typeof value === "bigint" ? value >= 0 : Number.isInteger(value) && (value as number) >= 0,
  remedy: "a token ID, a whole number from 0 up (first leave out the -100 of labels)",
};
const LIST: Rule = {
  accepts: (value) => Array.isArray(value) || ArrayBuffer.isView(value),
  remedy: "token IDs, such as input_ids",
};

export function checkId(place: string, id: unknown): number {
  checkValue(place, id, ID);
  return Number(id);
}

export function checkIds(place: string, ids: unknown): number[] {
  checkValue(place, ids, LIST);
  return Array.from(ids as Ids, (id, i) => ID.accepts(id) ? Number(id) : checkId(`${place}[${i}]`, id));
}

/** Converts a tensor to nested lists, and returns any other value unchanged. */
export function untensor(ids: unknown): unknown {
  return isRecord(ids) && typeof ids.tolist === "function" ? ids.tolist() : ids;
}

/**
 * Cuts a text into tokens, spelled as in the vocabulary, where a space may be `Ġ` or `▁`. No special tokens
 * are added.
 *
 * @example
 * ```ts
 * import assert from "node:assert/strict";
 * import { loadTokenizer, tokenize } from "tokenwalk";
 *
 * const tokenizer = await loadTokenizer("smollm2");
 * assert.deepEqual(tokenize(tokenizer, "Hello world"), ["Hello", "Ġworld"]);
 * ```
 */
export function tokenize(tokenizer: Tokenizer, text: string): string[] {
  checkTokenizer("tokenize", tokenizer);
  checkValue("tokenize: text", text, TEXT);
  return segment(tokenizer, text).ids.map((id) => tokenizer.pipeline.token(id)!);
}

/**
 * The spelling of each ID, or `null` for an ID that the vocabulary lacks.
 *
 * @example
 * ```ts
 * import assert from "node:assert/strict";
 * import { convertIdsToTokens, loadTokenizer } from "tokenwalk";
 *
 * const tokenizer = await loadTokenizer("smollm2");
 * assert.equal(convertIdsToTokens(tokenizer, 2), "<|im_end|>");
 * assert.deepEqual(convertIdsToTokens(tokenizer, [198, 999_999]), ["Ċ", null]);
 * ```
 */
export function convertIdsToTokens(tokenizer: Tokenizer, id: Id): string | null;
/** The spelling of each of several IDs, or `null` for one that the vocabulary lacks. */
export function convertIdsToTokens(
  tokenizer: Tokenizer,
  ids: Ids | { tolist(): Ids },
  options?: { skip_special_tokens?: boolean },
): (string | null)[];
export function convertIdsToTokens(
  tokenizer: Tokenizer,
  ids: unknown,
  options: { skip_special_tokens?: boolean } = {},
): string | null | (string | null)[] {
  checkTokenizer("convertIdsToTokens", tokenizer);
  checkOptions("convertIdsToTokens", options, { skip_special_tokens: BOOLEAN });
  const { token, added } = tokenizer.pipeline;
  if (typeof ids !== "object") return token(checkId("convertIdsToTokens: ids", ids)) ?? null;
  return checkIds("convertIdsToTokens: ids", untensor(ids))
    .filter((id) => !(options.skip_special_tokens && added.get(id)?.special))
    .map((id) => token(id) ?? null);
}

/**
 * The ID of each spelling. It does not tokenize: a sentence is not in the vocabulary, so it gets `unk_token`'s ID or `null`.
 *
 * @example
 * ```ts
 * import assert from "node:assert/strict";
 * import { convertTokensToIds, loadTokenizer } from "tokenwalk";
 *
 * const tokenizer = await loadTokenizer("smollm2");
 * assert.deepEqual(convertTokensToIds(tokenizer, ["<|im_end|>", "Ċ"]), [2, 198]);
 * assert.equal(convertTokensToIds(tokenizer, "Hello world"), tokenizer.unk_token_id);
 * ```
 */
export function convertTokensToIds(tokenizer: Tokenizer, token: string): number | null;
/** The ID of each of several spellings. One that the vocabulary lacks gets `unk_token`'s ID or `null`. */
export function convertTokensToIds(tokenizer: Tokenizer, tokens: readonly string[]): (number | null)[];
export function convertTokensToIds(tokenizer: Tokenizer, tokens: unknown): number | null | (number | null)[] {
  checkTokenizer("convertTokensToIds", tokenizer);
  function find(token: unknown, index?: number) {
    checkValue(`convertTokensToIds: tokens${index === undefined ? "" : `[${index}]`}`, token, TEXT);
    return tokenId(tokenizer, token as string);
  }
  return Array.isArray(tokens) ? tokens.map(find) : find(tokens);
}
