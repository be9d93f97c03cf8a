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
      [(row) => row.map((id) => decodeStream(tokenizer).push(id).replaceAll("\ufffd", "")), /are lost/],
    ],
  };
}
