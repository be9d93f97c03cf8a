/** Reads the network's sizes from config.json, and refuses settings that our graph does not implement. */
import {
  BOOLEAN,
  checkValue,
  integerFrom,
  isRecord,
  OBJECT,
  oneOf,
  POSITIVE,
  type Rule,
} from "../host/options.ts";

type ConfigJson = Record<string, unknown>;

export interface Architecture {
  vocabulary: number;
  hidden: number;
  intermediate: number;
  layers: number;
  heads: number;
  keyValueHeads: number;
  headSize: number;
  window: number;
  epsilon: number;
  /** Whether the embedding table doubles as the last layer. */
  tied: boolean;
  /** Whether queries and keys are normalised, head by head. */
  headNorms: boolean;
  biases: { queryKeyValue: boolean; output: boolean; mlp: boolean };
  /** Whether config.json says that the weights are bf16. Only estimates of memory rely on it. */
  isBf16: boolean;
  /** RoPE's frequencies: the angle by which each pair of a head's dimensions rotates from one position to the next. */
  frequencies: Float32Array;
}

const COMMON = { rms_norm_eps: 1e-6, tie_word_embeddings: false, attention_bias: false, mlp_bias: false };
const QWEN = { ...COMMON, max_position_embeddings: 32768, num_key_value_heads: 32, max_window_layers: 28 };

/** For each `model_type`: Python's values for keys that a file leaves out, and those that it fixes. */
const FAMILIES: Record<string, { defaults: ConfigJson; fixed: ConfigJson }> = {
  llama: { defaults: { ...COMMON, max_position_embeddings: 2048 }, fixed: {} },
  qwen2: { defaults: QWEN, fixed: { qkv_bias: true, attention_bias: false, mlp_bias: false } },
  qwen3: { defaults: { ...QWEN, head_dim: 128 }, fixed: { head_norms: true, mlp_bias: false } },
};

const COUNT = integerFrom(1);

/**
 * Settings that change the numbers in Python and that the graph lacks. Each may be absent or null, and a
 * list is checked item by item.
 */
const UNSUPPORTED: Record<string, Rule> = {
  architectures: {
    accepts: (name) => /^(llama|qwen[23])(ForCausalLM|Model)$/i.test(String(name)),
    remedy: "a LlamaForCausalLM, Qwen2ForCausalLM or Qwen3ForCausalLM checkpoint",
  },
  hidden_act: { accepts: (name) => name === "silu" || name === "swish", remedy: 'a model with "silu"' },
  quantization_config: { accepts: () => false, remedy: "the checkpoint that this one was quantised from" },
  auto_map: {
    accepts: (classes) => isRecord(classes) && !classes.AutoModelForCausalLM,
    remedy: "a model that needs no Python code of its own",
  },
  layer_types: {
    accepts: (type) => type === "full_attention",
    remedy: 'a model whose layers are all "full_attention"',
  },
  is_causal: { accepts: (causal) => causal === true, remedy: "a model that reads from left to right" },
  per_layer_config: { accepts: () => false, remedy: "a model whose layers are all alike" },
};

/** `place` names the file in errors. */
export function readArchitecture(file: ConfigJson, place: string): Architecture {
  const { accepts, remedy } = oneOf(...Object.keys(FAMILIES));
  checkValue(`${place}: model_type`, file.model_type, {
    accepts,
    remedy: `a model of type ${remedy} to generate`,
  });
  const { defaults, fixed } = FAMILIES[file.model_type as string];
  const config = { ...defaults, ...file, ...fixed };
  for (const [name, rule] of Object.entries(UNSUPPORTED)) {
    for (const value of [config[name] ?? []].flat()) checkValue(`${place}: ${name}`, value, rule);
  }
  const read = <T = number>(name: string, rule: Rule, fallback?: T): T => {
    const value = config[name] ?? fallback;
    checkValue(`${place}: ${name}`, value, rule);
    return value as T;
  };

  const hidden = read("hidden_size", COUNT);
  const layers = read("num_hidden_layers", COUNT);
  const heads = read("num_attention_heads", COUNT);
  const dividesHeads: Rule = {
    accepts: (n) => COUNT.accepts(n) && heads % Number(n) === 0,
    remedy: `a divisor of ${heads} heads`,
  };
  const even: Rule = {
    accepts: (n) => COUNT.accepts(n) && Number(n) % 2 === 0 && Number(n) < 2 ** 16,
    remedy: "an even number",
  };
  const headSize = read("head_dim", even, Math.floor(hidden / heads));
  const window = read("max_position_embeddings", COUNT);
  const whole = "a model that attends to the whole text";
  if (file.model_type === "llama") {
    // Llama's attention ignores this key, but Python's cache obeys it.
    read("sliding_window", { accepts: (size) => Number(size) >= window, remedy: whole }, window);
  } else if (
    config.sliding_window !== null && !config.layer_types && Number(config.max_window_layers) < layers
  ) {
    read("use_sliding_window", { accepts: (used) => !used, remedy: whole }, false);
  }
  const output = read("attention_bias", BOOLEAN, false);
  return {
    vocabulary: read("vocab_size", COUNT),
    hidden,
    intermediate: read("intermediate_size", COUNT),
    layers,
    heads,
    keyValueHeads: read("num_key_value_heads", dividesHeads, heads),
    headSize,
    window,
    epsilon: read("rms_norm_eps", POSITIVE),
    tied: read("tie_word_embeddings", BOOLEAN, false),
    headNorms: "head_norms" in fixed,
    biases: { queryKeyValue: output || "qkv_bias" in fixed, output, mlp: read("mlp_bias", BOOLEAN, false) },
    isBf16: (config.dtype ?? config.torch_dtype) === "bfloat16",
    frequencies: ropeFrequencies(config, headSize, place),
  };
}

/** Older files have `rope_theta` and `rope_scaling`; newer ones put both in `rope_parameters`. */
function ropeFrequencies(config: ConfigJson, headSize: number, place: string): Float32Array {
  const key = Object.keys(config.rope_scaling ?? {}).length ? "rope_scaling" : "rope_parameters";
  const section = config[key] ?? {};
  checkValue(`${place}: ${key}`, section, OBJECT);
  const rope: ConfigJson = {
    rope_theta: config.rope_theta ?? 10000,
    partial_rotary_factor: config.partial_rotary_factor,
    original_max_position_embeddings: config.max_position_embeddings,
    ...section,
  };
  const read = (name: string) => {
    checkValue(`${place}: ${Object.hasOwn(section, name) ? `${key}.` : ""}${name}`, rope[name], POSITIVE);
    return rope[name] as number;
  };
  for (const [name, value] of Object.entries(section)) {
    checkValue(`${place}: ${key}.${name}`, value, {
      accepts: () => !isRecord(value),
      remedy: "one set of values for all layers",
    });
  }
  const type = rope.rope_type ?? rope.type ?? "default";
  const { accepts: isKnown, remedy: known } = oneOf("default", "llama3");
  checkValue(`${place}: ${key}.rope_type`, type, { accepts: isKnown, remedy: `a model with ${known}` });
  checkValue(`${place}: partial_rotary_factor`, rope.partial_rotary_factor ?? 1, {
    accepts: (share) => share === 1,
    remedy: "a model that rotates whole heads",
  });

  // Round to float32 wherever PyTorch does. The angle is multiplied by the position, and so is any difference.
  const theta = read("rope_theta");
  const plain = new Float32Array(headSize / 2).map((_, pair) =>
    1 / Math.fround(theta ** Math.fround(2 * pair / headSize))
  );
  if (type === "default") return plain;

  // Llama 3's RoPE scaling lowers the frequencies that complete only a few rotations in its original window.
  const [factor, few, many, window] = [
    "factor",
    "low_freq_factor",
    "high_freq_factor",
    "original_max_position_embeddings",
  ].map(read);
  return plain.map((frequency) => {
    const turns = window * frequency / (2 * Math.PI);
    const kept = Math.min(1, Math.max(0, (turns - few) / (many - few)));
    return frequency * (kept + (1 - kept) / factor);
  });
}
