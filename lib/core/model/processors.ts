/** What changes the model's scores before a token is chosen, and what ends a row at a text. */
import { quote } from "../host/options.ts";
import { penalize } from "./sampling.ts";

/**
 * As in Python, it is given the whole batch: each row's IDs so far, and its scores for the next token. It changes the
 * scores in place, or returns new ones. -Infinity forbids a token.
 */
export type LogitsProcessor = (
  input_ids: number[][],
  scores: Float32Array[],
) => readonly ArrayLike<number>[] | void;

export interface Processing {
  repetition_penalty: number;
  no_repeat_ngram_size: number;
  /** Until a row is this long, its stop tokens are forbidden. */
  minLength: number;
  eos: number[];
  bad_words_ids: (readonly number[])[];
  suppress_tokens: number[];
  logits_processor: LogitsProcessor[];
}

/** Forbids each token that would complete a run of `size` tokens that the row already has. */
function forbidRepeats(scores: Float32Array, ids: number[], size: number): void {
  const begun = ids.slice(ids.length - size + 1);
  for (let start = 0; start + size <= ids.length; start++) {
    if (begun.every((id, i) => ids[start + i] === id)) scores[ids[start + size - 1]] = -Infinity;
  }
}

/** Forbids the last token of each sequence whose other tokens the row ends with. */
function forbidWords(scores: Float32Array, ids: number[], words: Processing["bad_words_ids"]): void {
  for (const word of words) {
    const start = ids.length - word.length + 1;
    if (word.slice(0, -1).every((id, i) => ids[start + i] === id)) scores[word[word.length - 1]] = -Infinity;
  }
}

/** In Python's order. The sampling filters come after all of these. */
export function processScores(
  rows: number[][],
  given: Float32Array[],
  processing: Processing,
): Float32Array[] {
  const { repetition_penalty, no_repeat_ngram_size, minLength, eos, suppress_tokens } = processing;
  for (const [row, ids] of rows.entries()) {
    if (repetition_penalty !== 1) penalize(given[row], ids, repetition_penalty);
    if (no_repeat_ngram_size) forbidRepeats(given[row], ids, no_repeat_ngram_size);
    forbidWords(given[row], ids, processing.bad_words_ids);
    for (const id of [...ids.length < minLength ? eos : [], ...suppress_tokens]) given[row][id] = -Infinity;
  }
  let scores = given;
  for (const processor of processing.logits_processor) {
    const handed = [...scores];
    scores = checkScores(processor(rows.map((ids) => [...ids]), handed) ?? handed, given);
  }
  return scores;
}

function checkScores(result: unknown, given: Float32Array[]): Float32Array[] {
  const { length } = given[0];
  const isRow = (row: unknown) => (row as ArrayLike<number> | undefined)?.length === length;
  if (!Array.isArray(result) || result.length !== given.length || !Array.from(result).every(isRow)) {
    throw new TypeError(
      `logits_processor left ${
        quote(result)
      }, not a list of ${given.length} with ${length} scores in each. ` +
        "It is given the whole batch: change scores[row][id], and return scores or nothing.",
    );
  }
  return result.map((row, index) => {
    const scores = Float32Array.from(row as ArrayLike<number>);
    if (scores.some(Number.isFinite) && scores.every((score) => score < Infinity)) return scores;
    throw new RangeError(
      `logits_processor left row ${index} with no token to choose. Use finite scores, and -Infinity for some at most.`,
    );
  });
}

/** What `stop_strings` needs of a tokenizer. */
export interface Speller {
  readonly pipeline: { bytesOf(id: number): Uint8Array };
}

/** Whether one of the strings ends inside the row's last token. It may have begun in earlier ones, or in the prompt. */
export function endsAtString(ids: number[], strings: string[], { pipeline }: Speller): boolean {
  const last = pipeline.bytesOf(ids[ids.length - 1]).length;
  return strings.some((string) => {
    const wanted = new TextEncoder().encode(string);
    // Each token spells at least one byte.
    const tail = ids.slice(-wanted.length).flatMap((id) => [...pipeline.bytesOf(id)]);
    const standsAt = (start: number) => start >= 0 && wanted.every((byte, i) => tail[start + i] === byte);
    return Array.from({ length: last }, (_, overhang) => tail.length - overhang - wanted.length).some(
      standsAt,
    );
  });
}
