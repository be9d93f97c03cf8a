import { decode, decodeStream } from "../../../lib/mod.ts";

const SKIP = { skip_special_tokens: true };

export function answers(tokenizer) {
  const remember = (contentOf) => (history, input_ids, output) => [
    ...history,
    { role: "assistant", content: contentOf(output.slice(input_ids.length), output) },
  ];
  return {
    "store-only-the-reply": [
      remember((fresh) => decode(tokenizer, fresh, SKIP)),
      [remember((_, output) => decode(tokenizer, output, SKIP)), /whole prompt/],
      [remember((fresh) => decode(tokenizer, fresh)), /close it twice/],
      [remember((fresh) => decode(tokenizer, fresh.slice(0, -1), SKIP)), /Some of the reply is lost/],
      [
        remember((_, output) => decode(tokenizer, output, SKIP).split("assistant\n").at(-1)),
        /Some of the reply is lost/,
      ],
      [
        (...given) => remember((fresh) => decode(tokenizer, fresh, SKIP))(...given).slice(-1),
        /earlier message/,
      ],
    ],
    "stream-whole-characters": [
      (row) => {
        const stream = decodeStream(tokenizer);
        return row.map((id) => stream.push(id));
      },
      [(row) => row.map((id) => decode(tokenizer, [id])), /decoded alone/],
      [(row) => [decode(tokenizer, row)], /its own token/],
      [(row) => row.map((_, i) => i === row.length - 1 ? decode(tokenizer, row) : ""), /its own token/],
      [(row) => row.map((id) => decodeStream(tokenizer).push(id).replaceAll("\ufffd", "")), /are lost/],
    ],
  };
}

/** For each cell that holds a claim, replacements that must make a claim fail. */
export const mutations = {
  decode: [["skip = { skip_special_tokens: true }", "skip = { skip_special_tokens: false }"]],
  rows: [["row, skip)", "row)"], ["rows, skip)", "rows.flat(), skip)"]],
  skip: [["promptIds, skip)", "promptIds)"], ["enable_thinking: false", "enable_thinking: true"]],
  inverse: [["decode(tokenizer, encode(tokenizer, accented).input_ids)", "accented"]],
  spaces: [["a , b .", "a, b."]],
};
