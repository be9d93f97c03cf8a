/** The claims on loading, templates, options and saving. */
import { nextTurn } from "../../core/messages/messages.ts";
import { PINNED } from "../../core/hub/pinned.ts";
import { readText } from "../../core/hub/text.ts";
import { join, withTemporaryFolder } from "../../core/host/disk.ts";
import { getChatTemplate } from "../../steps/render.ts";
import { loadTokenizer, type TokenizerOptions } from "../../core/tokenizer/load.ts";
import { saveTokenizer } from "../../core/tokenizer/save.ts";
import type { Tokenizer } from "../../core/tokenizer/tokenizer.ts";
import { attempt } from "../attempt.ts";
import {
  applied,
  encoded,
  fieldsOf,
  MESSAGES,
  type Recipes,
  rendered,
  samplePath,
  SERVING,
  TOOLS,
} from "./article.ts";

const PREFILL = [...MESSAGES, { role: "assistant", content: '{"city": "' }];
const chatml = () => readText(samplePath("templates/chatml.jinja"));

/** Loads into an empty cache, from a stand-in for the hub that notes each address. */
function watchedLoad(options: TokenizerOptions): Promise<{ error?: Error; requests: string[] }> {
  const requests: string[] = [];
  function fetch(url: unknown): Promise<Response> {
    requests.push(String(url));
    const [name] = /tokenizer(_config)?\.json$/.exec(String(url)) ?? [];
    const body = name && readText(samplePath(`tiny-bert/${name}`));
    return Promise.resolve(new Response(body, { status: name ? 200 : 404 }));
  }
  return withTemporaryFolder((cache_dir) =>
    loadTokenizer("example/tiny", { ...options, cache_dir, fetch })
      .then(() => ({ requests }), (error) => ({ error, requests }))
  );
}

function saveAndLoad(tokenizer: Tokenizer) {
  return withTemporaryFolder(async (folder) => {
    const files = await saveTokenizer(tokenizer, join(folder, "saved"));
    const text = rendered(await loadTokenizer(join(folder, "saved")));
    return { files: files.filter((name) => name.endsWith(".jinja")).sort(), text };
  });
}

const switched = (add_generation_prompt: boolean, enable_thinking: boolean) => (tokenizer: Tokenizer) => {
  const options = { add_generation_prompt, enable_thinking };
  return [rendered(tokenizer, options), encoded(tokenizer, options).input_ids.length];
};

export const TEMPLATES: Recipes = {
  "load.tokenizer-only": (tokenizer) => [rendered(tokenizer)],
  "load.default-return-dict": (tokenizer) => [fieldsOf(encoded(tokenizer))],
  async "load.local-files-only"() {
    const { error, requests } = await watchedLoad({ local_files_only: true });
    return [{ failed: /local_files_only is set/.test(String(error)), requests: requests.length }];
  },
  async "load.revision-pins-files"() {
    const { revision } = PINNED.qwen3;
    const { error, requests } = await watchedLoad({ revision });
    return [error ?? { unpinned_requests: requests.filter((url) => !url.includes(revision)).length }];
  },

  "template.prompt-string": (tokenizer) => [rendered(tokenizer, SERVING)],
  "template.prompt-off-thinking-off": switched(false, false),
  "template.prompt-off-thinking-on": switched(false, true),
  "template.prompt-on-thinking-off": switched(true, false),
  "template.prompt-on-thinking-on": switched(true, true),
  "template.continue-true": (tokenizer) => [
    rendered(tokenizer, { continue_final_message: true, enable_thinking: false }, PREFILL),
  ],
  "template.continue-default-off": (tokenizer) => [rendered(tokenizer, { enable_thinking: false }, PREFILL)],
  "template.continue-conflict": (tokenizer) => [
    rendered(tokenizer, { continue_final_message: true, add_generation_prompt: true }, PREFILL),
  ],
  "template.continue-field"(tokenizer) {
    const musing = [...MESSAGES, { role: "assistant", content: "", reasoning_content: "先想" }];
    return [rendered(tokenizer, { continue_final_message: "reasoning_content" }, musing)];
  },
  "template.continue-field-errors"(tokenizer) {
    const scribbling = [...MESSAGES, { role: "assistant", content: "x", scratchpad: "y" }];
    return [
      rendered(tokenizer, { continue_final_message: "reasoning_content" }, PREFILL),
      rendered(tokenizer, { continue_final_message: "scratchpad" }, scribbling),
    ];
  },
  "template.pipeline-auto-prefill": (tokenizer) =>
    [PREFILL, MESSAGES].map((messages) => rendered(tokenizer, nextTurn(messages), messages)),
  "template.tokenize-false-wins": (
    tokenizer,
  ) => [rendered(tokenizer, { return_tensors: "pt", return_dict: true })],
  // The tokenizer's own template is taken away, so that it cannot give the answer.
  "template.simplified-jinja": (tokenizer) => [
    rendered({ ...tokenizer, chat_template: null }, { chat_template: chatml(), add_generation_prompt: true }),
  ],
  "template.named-selection"(tokenizer) {
    const several = { ...tokenizer, chat_template: { default: "D", tool_use: "T", rag: "R" } };
    return [{}, { tools: TOOLS }, { chat_template: "rag" }].map((options) => rendered(several, options));
  },
  "template.missing-throws": (tokenizer) => [
    getChatTemplate(tokenizer).includes("enable_thinking"),
    attempt(() => getChatTemplate({ ...tokenizer, chat_template: null })),
  ],
  "template.path-is-not-read": (
    tokenizer,
  ) => [rendered(tokenizer, { chat_template: "qwen3-chat-template.jinja" })],
  "template.globals-and-filters": (tokenizer) => [
    rendered(tokenizer, {
      chat_template: "{{ eos_token }}{{ x|trim }}{{ y|tojson }}",
      x: " a ",
      y: { k: "你" },
    }),
    rendered(tokenizer, { chat_template: "{{ raise_exception('no') }}" }),
  ],

  "routing.tokenizer-kwargs": (tokenizer) => [
    fieldsOf(encoded(tokenizer, { tokenizer_kwargs: { return_attention_mask: false } })),
    fieldsOf(encoded(tokenizer, { tokenizer_kwargs: { return_special_tokens_mask: true } })),
  ],
  "routing.wrong-layer-is-inert": (tokenizer) => [
    fieldsOf(encoded(tokenizer, { return_attention_mask: false })),
    encoded(tokenizer, { add_generation_prompt: true, tokenizer_kwargs: { enable_thinking: false } })
      .input_ids.length,
    rendered(tokenizer, { nonsense: 1 }),
  ],
  "routing.duplicate-keyword-throws": (tokenizer) => [
    applied(tokenizer, { tokenizer_kwargs: { add_special_tokens: false } }),
    applied(tokenizer, { tokenizer_kwargs: { padding: true } }),
  ],
  "routing.documents-ignored-tools-written"(tokenizer) {
    const documents = [{ title: "小知识", text: "熊猫是哺乳动物。" }];
    const schema = JSON.stringify(TOOLS[0]).replace(/[:,]/g, "$& "); // As Python spaces it.
    return [
      rendered(tokenizer, { ...SERVING, documents }),
      String(rendered(tokenizer, { tools: TOOLS })).includes(schema),
    ];
  },

  "save.round-trip": async (tokenizer) => [
    await saveAndLoad({ ...tokenizer, chat_template: { default: chatml(), rag: "R" } }),
  ],
  "save.loads-jinja-file": async (tokenizer) => [(await saveAndLoad(tokenizer)).text],
};
