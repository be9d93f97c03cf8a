/** Adds tokens to a loaded tokenizer: Python's `add_tokens`. */
import { BOOLEAN, checkOptions, checkValue, isRecord, type Rule } from "../host/options.ts";
import { type AddedToken, type NamedToken, readDefinition, stagesOf } from "./definition.ts";
import { buildPipeline, listAdded, numberTokens, withOwnFile } from "./pipeline.ts";
import { checkTokenizer, type Tokenizer } from "./tokenizer.ts";
import { Vocabulary } from "./vocabulary.ts";

/** A token's text, or that with the flags of Python's `AddedToken`. */
export type NewToken = string | {
  content: string;
  special?: boolean;
  normalized?: boolean;
  single_word?: boolean;
  lstrip?: boolean;
  rstrip?: boolean;
};

const CONTENT: Rule = {
  accepts: (value) => typeof value === "string" && value.isWellFormed(),
  remedy: 'a token\'s text in whole characters, or an object such as { content: "<x>", lstrip: true }',
};
const FLAGS = {
  special: BOOLEAN,
  normalized: BOOLEAN,
  single_word: BOOLEAN,
  lstrip: BOOLEAN,
  rstrip: BOOLEAN,
};

/**
 * Returns a new tokenizer that finds each of these tokens whole, and leaves the given tokenizer as it is. A new token
 * gets the next free ID, and one that is in the vocabulary keeps its own. The model has learnt nothing about a new ID,
 * and may have no embedding for it.
 *
 * @example
 * ```ts
 * import assert from "node:assert/strict";
 * import { addTokens, encode, loadTokenizer } from "tokenwalk";
 *
 * const tokenizer = await loadTokenizer("smollm2");
 * const extended = addTokens(tokenizer, ["<sketch>"], { special_tokens: true });
 * assert.deepEqual(encode(extended, "<sketch>").input_ids, [49152]);
 * assert.ok(encode(tokenizer, "<sketch>").input_ids.length > 1);
 * ```
 */
export function addTokens(
  tokenizer: Tokenizer,
  tokens: NewToken | readonly NewToken[],
  options: { special_tokens?: boolean } = {},
): Tokenizer {
  checkTokenizer("addTokens", tokenizer);
  checkOptions("addTokens", options, { special_tokens: BOOLEAN });
  const newTokens = [tokens].flat().map((token, i) =>
    readToken(`addTokens: tokens[${i}]`, token, options.special_tokens)
  );
  const { pipeline: { file, added }, variants } = tokenizer;
  const definition = readDefinition(file);
  const vocabulary = new Vocabulary(definition.vocab);

  /** A token that is added again keeps its ID and takes the new flags, but a special one stays special. */
  function extend(existing: Iterable<AddedToken>): AddedToken[] {
    const byContent = new Map<string, NamedToken>(Array.from(existing, (token) => [token.content, token]));
    for (const token of newTokens) {
      const old = byContent.get(token.content);
      byContent.set(token.content, {
        ...token,
        id: old?.id,
        special: token.special || Boolean(old?.special),
      });
    }
    return numberTokens([...byContent.values()], vocabulary);
  }
  const stages = stagesOf(definition, { added_tokens: extend(added.values()) });
  const pipeline = withOwnFile(buildPipeline(file, { ...definition, ...stages }, vocabulary), stages);
  const other = variants.other && { ...variants.other, added_tokens: extend(variants.other.added_tokens) };
  // Copying the descriptors keeps the `*_token_id` getters.
  const copy = Object.defineProperties({}, Object.getOwnPropertyDescriptors(tokenizer)) as Tokenizer;
  return Object.assign(copy, {
    pipeline,
    added_tokens: listAdded(pipeline),
    variants: { ...variants, other },
  });
}

function readToken(place: string, token: unknown, allSpecial = false): NamedToken {
  const { content, ...flags } = isRecord(token) ? token : { content: token };
  checkValue(place, content, CONTENT);
  checkOptions(place, flags, FLAGS);
  const special = Boolean(allSpecial || flags.special);
  return { ...flags, content: content as string, special, normalized: Boolean(flags.normalized ?? !special) };
}
