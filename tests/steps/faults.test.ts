// Faults that users report of other tools, each with its right value.
import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import {
  applyChatTemplate,
  decodeStream,
  encode,
  findIgnored,
  loadTokenizer,
  parseToolArguments,
  trace,
} from "../../lib/mod.ts";
import { assistant, qwen } from "../support/chat.ts";
import { templateText } from "../support/corpus.ts";
import { needsShared, QWEN3, sharedJson, withFolder } from "../support/inputs.ts";

const text = (messages, options) => applyChatTemplate(qwen, messages, { ...options, tokenize: false });

const RESULTS = {
  double_bos: ({ messages, template, post_processor }) =>
    withFolder(async (folder) => {
      const definition = JSON.parse(readFileSync(join(QWEN3, "tokenizer.json"), "utf8"));
      writeFileSync(join(folder, "tokenizer.json"), JSON.stringify({ ...definition, post_processor }));
      const tokenizer = { ...await loadTokenizer(folder), chat_template: template };
      const { input_ids } = applyChatTemplate(tokenizer, messages);
      const prompt = applyChatTemplate(tokenizer, messages, { tokenize: false });
      assert.deepEqual(encode(tokenizer, prompt, { add_special_tokens: false }).input_ids, input_ids);
      return input_ids;
    }),
  mask_left_truncation({ messages, template, options, tokenizer_settings }) {
    const all = { ...options, chat_template: template, return_assistant_tokens_mask: true };
    const { input_ids, assistant_masks } = applyChatTemplate(
      { ...qwen, ...tokenizer_settings },
      messages,
      all,
    );
    return { input_ids, assistant_masks };
  },
  mask_no_tags({ messages }) {
    const { input_ids, tokens } = trace(qwen, messages);
    return { input_ids, assistant_masks: tokens.map(({ trained }) => Number(trained)) };
  },
  prefill_trailing_space: ({ messages, template_file, options }) =>
    text(messages, { ...options, chat_template: templateText(template_file) }),
  pad_is_eos: ({ texts, pad_token }) =>
    trace({ ...qwen, pad_token }, texts.map((content) => [assistant(content)]), {
      chat_template: "{% for m in messages %}{{ m.content }}{% endfor %}",
      padding: true,
    }).map(({ labels }) => labels),
  arguments_double_encoded({ messages, template_file }) {
    const options = { chat_template: templateText(template_file) };
    assert.deepEqual(findIgnored(qwen, messages, options).map(({ kind }) => kind), ["encoded twice"]);
    return text(parseToolArguments(messages), options);
  },
  qwen3_drops_reasoning: ({ messages }) => ({
    text: text(messages),
    dropped: findIgnored(qwen, messages)[0].dropped,
  }),
  stream_half_character({ ids }) {
    const stream = decodeStream(qwen);
    return ids.map((id) => stream.push(id)).join("");
  },
  control_token_in_content: ({ messages }) =>
    applyChatTemplate(qwen, messages, { sanitize_control_tokens: true }).input_ids,
  generation_tag_with_dashes: ({ messages, template }) => text(messages, { chat_template: template }),
};

test("every reported fault has a test", needsShared, () => {
  assert.deepEqual(sharedJson("cases/faults.json").map(({ id }) => id), Object.keys(RESULTS));
});

for (const [name, result] of Object.entries(RESULTS)) {
  test(`${name} has its right value`, needsShared, async () => {
    const { input, right } = sharedJson("cases/faults.json").find(({ id }) => id === name);
    assert.deepEqual(await result(input), right);
  });
}
