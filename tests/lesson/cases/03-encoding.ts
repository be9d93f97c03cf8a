import { encode, loadTokenizer } from "../../../lib/mod.ts";
import { ROOT } from "../../support/inputs.ts";

const bert = await loadTokenizer(`${ROOT}/data/samples/tiny-bert`);

export function answers() {
  return {
    "count-the-digits": [
      (digits) => digits.length,
      [() => 1, /every number/],
      [(digits) => Math.max(2, Math.ceil(digits.length / 3)), /two or three/],
      [(digits) => digits.length + 1, /Nothing is added/],
      [(digits) => String(Number(digits)).length, /does not/],
    ],
    "one-start-token": [
      (prompt) => encode(bert, prompt, { add_special_tokens: false }).input_ids,
      [(prompt) => encode(bert, prompt).input_ids, /\[CLS\] is there twice/],
      [(prompt) => encode(bert, prompt).input_ids.slice(1), /\[SEP\] is still/],
      [(prompt) => encode(bert, prompt).input_ids.slice(2, -2), /no \[CLS\]/],
      [(prompt) => [...new Set(encode(bert, prompt).input_ids)], /own tokens are lost/],
    ],
  };
}

/** For each cell that holds a claim, replacements that must make a claim fail. */
export const mutations = {
  ids: [["世界！", "世界!"], ["decode(tokenizer, ids)", "decode(tokenizer, ids.slice(1))"]],
  spellings: [["tokenize(tokenizer, text)", "[...text]"], ["(tokenizer, ids)", "(tokenizer, ids.slice(1))"]],
  lookup: [["convertTokensToIds(tokenizer, text)", "encode(tokenizer, text).input_ids"]],
  costs: [['"\\n\\n"', '"\\n \\n"']],
  steps: [["enable_thinking: false", "enable_thinking: true"], [
    "{ add_special_tokens: true }",
    "{ split_special_tokens: true }",
  ]],
  tensors: [['...options, return_tensors: "np"', 'return_tensors: "np"']],
  offsets: [["locate(text)", 'locate(" " + text)']],
  rest: [["is_split_into_words: true", "is_split_into_words: false"], [
    "return_length: true",
    "return_length: false",
  ], ['tokenize: false, return_tensors: "pt"', "tokenize: true"]],
};
