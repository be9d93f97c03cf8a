import { applyChatTemplate, trace } from "../../../lib/mod.ts";

const stripped = (pattern) => (row) =>
  row.map(({ role, content }) => ({ role, content: content.replace(pattern, "") }));

export function answers(tokenizer) {
  const ids = (messages, options = {}, using = tokenizer) =>
    applyChatTemplate(using, messages, options).input_ids;
  const lastTrained = (row) => trace(tokenizer, row).labels.findLastIndex((label) => label !== -100);
  return {
    "untemplate-a-row": [
      stripped(/<\|im_start\|>(user|system)\n|<\|im_end\|>\n?/g),
      [stripped(/<\|im_start\|>user\n|<\|im_end\|>\n?/g), /holds markers/],
      [stripped(/<\|im_\w+\|>|user|system|\n/g), /first wrong item/],
      [stripped(/<\|im_end\|>/g), /holds markers/],
      [stripped(/<\|im_\w+\|>/g), /role's name/],
      [stripped(/<\|im_start\|>\w+\n|<\|im_end\|>/g), /newline/],
    ],
    "keep-the-whole-reply": [
      (row) => lastTrained(row) + 1,
      [lastTrained, /count from 0/],
      [(row) => ids(row).length, /smaller limit/],
      [(row) => ids(row).length - 1, /smaller limit/],
      [(row) => trace(tokenizer, row).labels.filter((label) => label !== -100).length, /untrained tokens/],
    ],
  };
}

export const mutations = {
  row: [["lines[9]", "lines[2]"]],
  findings: [["max_length: 128", "max_length: 512"]],
  fix: [["dedupe: true", 'keep: ["control-token"]']],
};
