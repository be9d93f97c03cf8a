// Tiny checkpoints, and what is asked of them. scripts/dev/reference/models.py runs this file to get the same
// ones, and stores PyTorch's answers in tests/fixtures/model/.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import process from "node:process";
import { loadModel } from "../../../lib/core/model/load.ts";
import { writeCheckpoint } from "../../../scripts/dev/fullsize/checkpoint.ts";
import { ROOT, withFolder } from "../../support/inputs.ts";
import { seeded } from "../../support/random.ts";

const size = {
  vocab_size: 48,
  hidden_size: 24,
  intermediate_size: 40,
  num_hidden_layers: 2,
  num_attention_heads: 4,
  num_key_value_heads: 2,
  max_position_embeddings: 512,
};
const llama = { ...size, model_type: "llama", architectures: ["LlamaForCausalLM"] };
const qwen2 = { ...size, model_type: "qwen2" };
const qwen3 = { ...size, model_type: "qwen3", head_dim: 16 };
const llama3 = { factor: 8, low_freq_factor: 1, high_freq_factor: 4, original_max_position_embeddings: 64 };
const tied = { tie_word_embeddings: true };

export const RECIPES = {
  "llama": {
    config: { ...llama, ...tied, rope_theta: 100000, rope_scaling: null, rms_norm_eps: 1e-5 },
    generation_config: {},
    dtype: "BF16",
  },
  "llama with biases, in three shards": {
    config: { ...llama, attention_bias: true, mlp_bias: true, num_key_value_heads: undefined },
    dtype: "F32",
    head: "own",
    shards: 3,
  },
  "llama3 scaling in rope_scaling": {
    config: { ...llama, head_dim: 32, rope_theta: 5000, rope_scaling: { rope_type: "llama3", ...llama3 } },
    dtype: "F16",
    head: "own",
  },
  "llama3 scaling in rope_parameters": {
    config: {
      ...llama,
      ...tied,
      head_dim: 32,
      rope_parameters: { type: "llama3", rope_theta: 900, ...llama3 },
    },
    dtype: "BF16",
  },
  "qwen2 with an unused sliding window": {
    config: { ...qwen2, ...tied, sliding_window: 4, use_sliding_window: false, max_window_layers: 1 },
    dtype: "F16",
  },
  "qwen2, tied but with a last layer of its own": {
    config: {
      ...qwen2,
      ...tied,
      num_key_value_heads: 1,
      eos_token_id: [5, 6, 7, 8],
      repetition_penalty: 1.5,
    },
    dtype: "BF16",
    head: "own",
  },
  "qwen3": {
    config: {
      ...qwen3,
      ...tied,
      layer_types: ["full_attention", "full_attention"],
      rope_parameters: { rope_type: "default", rope_theta: 1000000 },
    },
    generation_config: { do_sample: true, temperature: 0.6, top_k: 20, top_p: 0.95, pad_token_id: 0 },
    dtype: "BF16",
    head: "copy",
  },
  "qwen3 with biases and the default head size": {
    config: { ...qwen3, head_dim: undefined, attention_bias: true },
    generation_config: { max_new_tokens: 7 },
    dtype: "F32",
    head: "own",
  },
};

const random = seeded(7);
const text = (length) => Array.from({ length }, () => 1 + random.below(size.vocab_size - 1));
const zeros = (length) => Array(length).fill(0);
const masked = (input_ids) => ({ input_ids, attention_mask: input_ids.map((row) => row.map(Math.sign)) });
const one = masked([text(9)]);
const left = masked([[...zeros(5), ...text(4)], text(9), [...zeros(8), ...text(1)]]);
/** Longer than one pass, with a row that is padding for the whole of the first. */
const long = masked([text(150), [...zeros(100), ...text(50)]]);
const stops = [3, 9, 17, 21, 30, 44];

const ask = (inputs, options, model = "llama") => ({ model, inputs, options });

export const CASES = {
  ...Object.fromEntries(
    Object.keys(RECIPES).map((name) => [name, ask(long, { max_new_tokens: 12, do_sample: false }, name)]),
  ),
  "a prompt of one token": ask(masked([[5]]), { max_new_tokens: 40 }),
  "left padding": ask(left, { max_new_tokens: 10 }),
  "right padding": ask(masked([[...text(3), ...zeros(6)], text(9)]), { max_new_tokens: 10, pad_token_id: 0 }),
  "a gap in the mask": ask(masked([[...text(3), 0, 0, ...text(3)]]), { max_new_tokens: 6 }),
  "rows that stop are padded": ask(left, { max_new_tokens: 30, eos_token_id: stops, pad_token_id: 0 }),
  "the first stop token pads by default": ask(left, { max_new_tokens: 30, eos_token_id: stops }),
  "a mask made from the padding token": ask({ input_ids: left.input_ids }, {
    max_new_tokens: 5,
    pad_token_id: 0,
  }),
  "no mask when the padding token also stops": ask({ input_ids: left.input_ids }, {
    max_new_tokens: 5,
    eos_token_id: 0,
  }),
  "max_length": ask(left, { max_length: 13 }),
  "max_new_tokens over max_length": ask(one, { max_length: 11, max_new_tokens: 5 }),
  "the default length": ask(one, {}),
  "the default length ends at the window": ask(masked([text(505)]), {}),
  "a stored max_new_tokens over max_length": ask(one, { max_length: 11 }, Object.keys(RECIPES)[7]),
  "defaults from config.json": ask(left, { max_new_tokens: 30 }, Object.keys(RECIPES)[5]),
  "no stop token that config.json leaves out": ask(left, { max_new_tokens: 60 }, Object.keys(RECIPES)[1]),
  "repetition_penalty": ask(left, { max_new_tokens: 15, repetition_penalty: 1.7 }),
  "min_new_tokens": ask(left, { max_new_tokens: 30, min_new_tokens: 14, eos_token_id: stops }),
  "no token twice": ask(left, { max_new_tokens: 20, no_repeat_ngram_size: 1 }),
  "no pair twice": ask(left, { max_new_tokens: 40, no_repeat_ngram_size: 2 }),
  "no triple twice": ask(one, { max_new_tokens: 60, no_repeat_ngram_size: 3 }),
  "suppress_tokens": ask(left, { max_new_tokens: 15, suppress_tokens: [...stops, 3, 4, 5, 6, 7, 8] }),
  "bad_words_ids": ask(left, {
    max_new_tokens: 15,
    bad_words_ids: [[37], [44, 44, 44], [43, 27, 47], [5, 5, 46]],
  }),
  "bad words that start in the prompt": ask(masked([[5]]), {
    max_new_tokens: 6,
    bad_words_ids: [[5, 44], [1, 5, 16]],
  }),
  "a stop token is no bad word": ask(left, {
    max_new_tokens: 9,
    eos_token_id: 44,
    bad_words_ids: [[44], [27], [37, 44]],
  }),
  "num_return_sequences": ask(left, {
    max_new_tokens: 5,
    do_sample: true,
    top_k: 1,
    num_return_sequences: 2,
  }),
  "sampling filters with min_p": ask(left, {
    max_new_tokens: 1,
    do_sample: true,
    temperature: 2,
    top_p: 0.95,
    min_p: 0.4,
  }),
  "no cache": ask(left, { max_new_tokens: 10, use_cache: false }),
  "temperature while greedy": ask(one, { max_new_tokens: 5, temperature: 5 }),
  "stored sampling filters": ask(left, { max_new_tokens: 1 }, "qwen3"),
  "sampling filters over stored ones": ask(left, { max_new_tokens: 1, top_k: 4, temperature: 2 }, "qwen3"),
  "sampling from one candidate": ask(one, { max_new_tokens: 8, do_sample: true, top_k: 1 }),
};

export const LOSS = { model: "qwen3", prompt: text(120), reply: text(150) };

/** Small, because every attention weight is stored. */
const padded = masked([[0, 0, ...text(4)], text(6), [...text(3), 0, 0, 0]]);
export const PASSES = {
  "a padded batch": { model: "qwen3", inputs: padded },
  "padding without a mask": { model: "llama", inputs: { input_ids: padded.input_ids.slice(0, 1) } },
  "a gap in the mask": { model: Object.keys(RECIPES)[1], inputs: masked([[...text(2), 0, 0, ...text(2)]]) },
};

export const fixture = (name) =>
  JSON.parse(readFileSync(join(ROOT, "tests/fixtures/model", `${name}.json`), "utf8"));

/** Runs `use` with a folder that holds this recipe's checkpoint. */
export const withCheckpoint = (recipe, use) =>
  withFolder((folder) => {
    writeCheckpoint(folder, recipe);
    return use(folder);
  });

export const withModel = (recipe, use, options = {}) =>
  withCheckpoint(recipe, async (folder) => {
    const model = await loadModel(folder, { threads: 1, ...options });
    try {
      return await use(model, folder);
    } finally {
      await model.dispose();
    }
  });

if (import.meta.main) {
  for (const [name, recipe] of Object.entries(RECIPES)) writeCheckpoint(join(process.argv[2], name), recipe);
  console.log(JSON.stringify({ cases: CASES, loss: LOSS, passes: PASSES }));
}
