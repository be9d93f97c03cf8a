/** The forms in which `encode` takes text: one or a batch, whole or in words, alone or in pairs. */
import { checkValue, quote, type Rule, TEXT } from "../host/options.ts";
import type { TextOrWords, TextPair } from "./sequences.ts";

/** A value, with the name that error messages give it. */
export type Argument = [name: string, value: unknown];

const WORDS: Rule = { accepts: Array.isArray, remedy: "a list of words, or leave out is_split_into_words" };
const PAIR: Rule = {
  accepts: (value) => Array.isArray(value) && value.length === 2 && value.every(TEXT.accepts),
  remedy: "a string, or a pair of strings. For lists of words, set is_split_into_words: true",
};

function textsOf([name, value]: Argument, batched: boolean, words: boolean): TextOrWords[] {
  const list = batched ? Array.from(value as unknown[]) : [value];
  list.forEach((text, i) => {
    const place = batched ? `encode: ${name}[${i}]` : `encode: ${name}`;
    checkValue(place, text, words ? WORDS : TEXT);
    if (words) (text as unknown[]).forEach((word, j) => checkValue(`${place}[${j}]`, word, TEXT));
  });
  return list as TextOrWords[];
}

export function readSamples(
  first: Argument,
  second: Argument,
  words = false,
): [TextPair[], batched: boolean] {
  const [[name, value], [pairName, pairValue]] = [first, second];
  const batched = Array.isArray(value) && (!words || Array.isArray(value[0]));
  // Python also takes a batch of pairs as [[first, second], …].
  if (batched && !words && pairValue == null && Array.isArray(value[0])) {
    value.forEach((pair, i) => checkValue(`encode: ${name}[${i}]`, pair, PAIR));
    return [value.map(([text, pair]) => ({ text, pair })), batched];
  }
  const texts = textsOf(first, batched, words);
  // As in Python, an empty second text counts as absent, except in a batch.
  const isPaired = pairValue != null && (batched || (pairValue as TextOrWords).length !== 0);
  if (isPaired && batched && !(Array.isArray(pairValue) && pairValue.length === texts.length)) {
    throw new TypeError(
      `encode: ${pairName} is ${quote(pairValue)}. Use a list of ${texts.length}, one for each of ${name}.`,
    );
  }
  const pairs = isPaired ? textsOf(second, batched, words) : [];
  return [texts.map((text, i) => ({ text, pair: pairs[i] })), batched];
}
