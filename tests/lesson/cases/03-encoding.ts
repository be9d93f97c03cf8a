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
    ],
    "one-start-token": [
      (prompt) => encode(bert, prompt, { add_special_tokens: false }).input_ids,
      [(prompt) => encode(bert, prompt).input_ids, /\[CLS\] is there twice/],
      [(prompt) => encode(bert, prompt).input_ids.slice(1), /\[SEP\] is still/],
      [(prompt) => encode(bert, prompt).input_ids.slice(2, -2), /no \[CLS\]/],
    ],
  };
}
