/** Shows byte-pair encoding at work: a text's words, their bytes, and each merge in its order. */
import { checkValue, quote, TEXT } from "../host/options.ts";
import type { Bpe } from "./bpe.ts";
import { emit, output } from "./stage.ts";
import { checkTokenizer, type Tokenizer } from "./tokenizer.ts";
import { toBytes } from "./utf8.ts";

/** One word of a text. Symbols and tokens are spelled as in the vocabulary, where a space may be `Ġ` or `▁`. */
export interface MergedWord {
  /** The word as it stands in the text. */
  text: string;
  /** The UTF-8 of `text`. */
  bytes: number[];
  /** The word before any merge. A byte-level vocabulary has one symbol for each byte. */
  symbols: string[];
  /** In their order. `left` is the symbol at `index`, and `symbols` is the word after this merge. */
  merges: { rank: number; index: number; left: string; right: string; symbols: string[] }[];
  tokens: string[];
  ids: number[];
}

/** Every merge lists the whole word, so the result grows with the square of a word's length. */
const LONGEST_WORD = 1000;

function bpeOf(caller: string, tokenizer: Tokenizer): Bpe {
  checkTokenizer(caller, tokenizer);
  const { bpe, model } = tokenizer.pipeline;
  if (bpe) return bpe;
  throw new TypeError(
    `${caller}: this tokenizer's model is ${model}, which has no merges. Use one with BPE.`,
  );
}

/**
 * The rank of the merge that joins two neighbouring symbols, or `null` if there is none. Ranks count from 0 in the
 * order in which the merges were learnt, and the lowest is applied first.
 *
 * @example
 * ```ts
 * import assert from "node:assert/strict";
 * import { loadTokenizer, mergeRank } from "tokenwalk";
 *
 * const tokenizer = await loadTokenizer("smollm2");
 * assert.equal(mergeRank(tokenizer, "Ġ", "t"), 0);
 * assert.equal(mergeRank(tokenizer, "t", "Ġ"), null);
 * ```
 */
export function mergeRank(tokenizer: Tokenizer, left: string, right: string): number | null {
  const { merges, vocabulary } = bpeOf("mergeRank", tokenizer);
  checkValue("mergeRank: left", left, TEXT);
  checkValue("mergeRank: right", right, TEXT);
  const rank = merges.rank(vocabulary.id(left) ?? -1, vocabulary.id(right) ?? -1);
  return rank < 0 ? null : rank;
}

/**
 * Cuts a text into words as `encode` does, and lists the merges of each. An added token is a word with no merges.
 * Some vocabularies, such as Llama 3's, take a word whole if they have it, so `tokens` may be shorter than the merges
 * leave it.
 *
 * @example
 * ```ts
 * import assert from "node:assert/strict";
 * import { loadTokenizer, traceMerges } from "tokenwalk";
 *
 * const [word] = traceMerges(await loadTokenizer("smollm2"), " the");
 * assert.deepEqual(word.bytes, [32, 116, 104, 101]);
 * assert.deepEqual(word.merges.map((merge) => merge.symbols), [["Ġt", "h", "e"], ["Ġt", "he"], ["Ġthe"]]);
 * ```
 */
export function traceMerges(tokenizer: Tokenizer, text: string): MergedWord[] {
  const bpe = bpeOf("traceMerges", tokenizer);
  checkValue("traceMerges: text", text, TEXT);
  // In place of the model, note each word and emit a negative number for it. The stages then give its offsets.
  const words: string[] = [];
  const split = tokenizer.pipeline.withModel((piece, from, to, _first, out) =>
    emit(out, -words.push(piece.slice(from, to)), from, to)
  );
  const found = output(true, tokenizer.config.split_special_tokens ? "ordinary" : "all");
  if (text) split(text.toWellFormed(), 0, text.length, true, found);
  return found.ids.map((id, i) => {
    const written = text.slice(found.starts[i], found.ends[i]);
    const place = { text: written, bytes: [...toBytes(written)] };
    if (id < 0) return { ...place, ...mergeWord(bpe, words[-id - 1]) };
    const token = tokenizer.pipeline.token(id)!;
    return { ...place, symbols: [token], merges: [], tokens: [token], ids: [id] };
  });
}

function mergeWord(bpe: Bpe, word: string): Omit<MergedWord, "text" | "bytes"> {
  if (word.length > LONGEST_WORD) {
    throw new RangeError(
      `traceMerges: the word ${quote(word)} is over ${LONGEST_WORD} characters. Shorten it.`,
    );
  }
  const spell = (ids: number[]) => ids.map((id) => bpe.vocabulary.token(id)!);
  const current = bpe.symbols(word);
  const symbols = spell(current);
  const merges: MergedWord["merges"] = [];
  while (true) {
    const ranks = current.slice(1).map((right, i) => bpe.merges.rank(current[i], right));
    const rank = Math.min(...ranks.filter((rank) => rank >= 0));
    if (rank === Infinity) break;
    const index = ranks.indexOf(rank);
    const [left, right] = spell(current.splice(index, 2, bpe.merges.result(rank)));
    merges.push({ rank, index, left, right, symbols: spell(current) });
  }
  const out = output(false);
  bpe.run(word, 0, word.length, false, out);
  return { symbols, merges, tokens: spell(out.ids), ids: out.ids };
}
