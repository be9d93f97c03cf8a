/** Writes checkpoints of random weights, laid out as Python's `save_pretrained` lays them out. */
import { appendFileSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";

export interface Recipe {
  /** The whole of config.json. */
  config: Record<string, unknown>;
  generation_config?: Record<string, unknown>;
  dtype: keyof typeof ENCODE;
  shards?: number;
  /** Whether `lm_head.weight` is stored, with numbers of its own or as a copy of the embeddings. */
  head?: "own" | "copy";
}

/** Qwen3-0.6B's configuration. Its file stores the tied last layer too. */
export const QWEN3_SHAPE: Recipe = {
  config: {
    architectures: ["Qwen3ForCausalLM"],
    model_type: "qwen3",
    vocab_size: 151936,
    hidden_size: 1024,
    intermediate_size: 3072,
    num_hidden_layers: 28,
    num_attention_heads: 16,
    num_key_value_heads: 8,
    head_dim: 128,
    hidden_act: "silu",
    attention_bias: false,
    max_position_embeddings: 40960,
    max_window_layers: 28,
    use_sliding_window: false,
    sliding_window: null,
    rms_norm_eps: 1e-6,
    rope_theta: 1000000,
    rope_scaling: null,
    tie_word_embeddings: true,
    bos_token_id: 151643,
    eos_token_id: 151645,
    torch_dtype: "bfloat16",
    use_cache: true,
  },
  generation_config: {
    bos_token_id: 151643,
    eos_token_id: [151645, 151643],
    pad_token_id: 151643,
    do_sample: true,
    temperature: 0.6,
    top_k: 20,
    top_p: 0.95,
  },
  dtype: "BF16",
  head: "copy",
};

/** From float32's bits to each stored type, rounding towards zero. */
const ENCODE = {
  F32: (bits: Uint32Array) => bits,
  BF16(bits: Uint32Array) {
    const halves = new Uint16Array(bits.length);
    for (let i = 0; i < bits.length; i++) halves[i] = bits[i] >>> 16;
    return halves;
  },
  F16: (bits: Uint32Array) =>
    Uint16Array.from(bits, (word) => {
      const [exponent, fraction] = [(word >>> 23 & 255) - 112, word >>> 13 & 1023];
      const size = exponent > 0 ? exponent << 10 | fraction : (1024 | fraction) >> Math.min(11, 1 - exponent);
      return word >>> 31 << 15 | size;
    }),
};

const EMBEDDINGS = "model.embed_tokens.weight";

function tensorShapes({ config, head }: Recipe): Record<string, number[]> {
  const sizes = config as Record<string, number>;
  const { hidden_size: hidden, intermediate_size: inner, num_attention_heads: heads } = sizes;
  const headSize = sizes.head_dim ?? (config.model_type === "qwen3" ? 128 : hidden / heads);
  const [queries, keys] = [heads, sizes.num_key_value_heads ?? heads].map((count) => count * headSize);
  const inputBias = config.attention_bias || config.model_type === "qwen2";
  const linears: [name: string, shape: number[], biased: unknown][] = [
    ["self_attn.q_proj", [queries, hidden], inputBias],
    ["self_attn.k_proj", [keys, hidden], inputBias],
    ["self_attn.v_proj", [keys, hidden], inputBias],
    ["self_attn.o_proj", [hidden, queries], config.attention_bias],
    ["mlp.gate_proj", [inner, hidden], config.mlp_bias],
    ["mlp.up_proj", [inner, hidden], config.mlp_bias],
    ["mlp.down_proj", [hidden, inner], config.mlp_bias],
  ];
  const norms = {
    input_layernorm: hidden,
    post_attention_layernorm: hidden,
    ...config.model_type === "qwen3" && { "self_attn.q_norm": headSize, "self_attn.k_norm": headSize },
  };
  const shapes: Record<string, number[]> = { [EMBEDDINGS]: [sizes.vocab_size, hidden] };
  if (head) shapes["lm_head.weight"] = shapes[EMBEDDINGS];
  shapes["model.norm.weight"] = [hidden];
  for (let layer = 0; layer < sizes.num_hidden_layers; layer++) {
    for (const [name, size] of Object.entries(norms)) shapes[`model.layers.${layer}.${name}.weight`] = [size];
    for (const [name, shape, biased] of linears) {
      shapes[`model.layers.${layer}.${name}.weight`] = shape;
      if (biased) shapes[`model.layers.${layer}.${name}.bias`] = [shape[0]];
    }
  }
  return shapes;
}

/**
 * Numbers that depend only on the tensor's name. They are large enough for attention to be sharp and for
 * the layers to outweigh the embedding; a network with smaller ones repeats one token for ever.
 */
function randomTensor(name: string, [rows, width = 1]: number[]): Float32Array {
  const [centre, spread] = name.endsWith("norm.weight")
    ? [1.5, 0.5]
    : [0, name.endsWith("bias") ? 0.5 : Math.sqrt(3 / width)];
  let state = [...name].reduce((hash, char) => Math.imul(hash ^ char.charCodeAt(0), 16777619), 1) | 1;
  const values = new Float32Array(rows * width);
  for (let i = 0; i < values.length; i++) {
    state ^= state << 13;
    state ^= state >>> 17;
    state ^= state << 5;
    values[i] = centre + spread * state / 2 ** 31;
  }
  return values;
}

export function writeCheckpoint(folder: string, recipe: Recipe): void {
  const { config, generation_config, dtype, head, shards = 1 } = recipe;
  const writeJson = (name: string, value: unknown) =>
    writeFileSync(join(folder, name), JSON.stringify(value));
  mkdirSync(folder, { recursive: true });
  writeJson("config.json", config);
  if (generation_config) writeJson("generation_config.json", generation_config);

  const shapes = tensorShapes(recipe);
  const five = (number: number) => String(number).padStart(5, "0");
  const weight_map: Record<string, string> = {};
  for (let shard = 0; shard < shards; shard++) {
    const file = shards > 1 ? `model-${five(shard + 1)}-of-${five(shards)}.safetensors` : "model.safetensors";
    const names = Object.keys(shapes).sort().filter((_, index) => index % shards === shard);
    const header: Record<string, unknown> = { __metadata__: { format: "pt" } };
    let offset = 0;
    for (const name of names) {
      const bytes = shapes[name].reduce((a, b) => a * b, dtype === "F32" ? 4 : 2);
      header[name] = { dtype, shape: shapes[name], data_offsets: [offset, offset += bytes] };
      weight_map[name] = file;
    }
    const json = JSON.stringify(header);
    const padded = json.padEnd(Math.ceil(json.length / 8) * 8);
    const path = join(folder, file);
    writeFileSync(path, new Uint8Array(BigUint64Array.of(BigInt(padded.length)).buffer));
    appendFileSync(path, padded);
    for (const name of names) {
      const values = randomTensor(
        head === "copy" && name === "lm_head.weight" ? EMBEDDINGS : name,
        shapes[name],
      );
      appendFileSync(path, new Uint8Array(ENCODE[dtype](new Uint32Array(values.buffer)).buffer));
    }
  }
  if (shards > 1) writeJson("model.safetensors.index.json", { metadata: {}, weight_map });
}
