/**
 * The network of Llama, Qwen2 and Qwen3 as an ONNX graph.
 *
 * Inputs, for B rows of S new tokens:
 * - `embeddings` [B, S, hidden], and `cos` and `sin` [B, S, head size / 2] of each token's position
 * - `scored` [K]: which of the S tokens to score
 *
 * On "wasm", products and attention are our kernel's, which keeps the cache. On "cpu" the cache, with P places, goes
 * through the graph:
 * - the input `visible` [B, 1, S, P + S]: 0 where a token may look at another, hugely negative where it may not
 * - the inputs `cache.0`, `cache.1`, … [B, P, key-value heads × head size]: each layer's keys, then its values
 * - the output `fresh` [B, S, …]: the new tokens' part of every cache
 */
import { quote } from "../host/options.ts";
import type { Architecture } from "./config.ts";
import type { Placement } from "./memory.ts";
import { ELEMENT, Graph } from "./onnx.ts";
import { checkNumbers, multiplyInBlocks } from "./q8/blocks.ts";
import type { Checkpoint, StoredTensor } from "./safetensors.ts";
import { OWN_ATTENTION, OWN_PRODUCT } from "./wasm/stages.ts";

/** The names of the graph's outputs. */
export interface Outputs {
  /** [B, K, vocabulary] */
  logits: string;
  /** Each layer's queries, then its keys. */
  compared: string[];
}

const EMBEDDINGS = "model.embed_tokens.weight";
const HEAD = "lm_head.weight";

/** A matrix is held twice while onnxruntime-node repacks it, so the largest is cut into slices of this many rows. */
const HEAD_SLICE = 4096;

/** The table of embeddings stays on disk in either dtype. Only its use as the last layer is loaded. */
export function buildGraph(
  architecture: Architecture,
  checkpoint: Checkpoint,
  { device, dtype }: Placement,
): { graph: Graph; embeddings: StoredTensor; outputs: Outputs } {
  const { vocabulary, hidden, intermediate, heads, keyValueHeads, headSize, biases } = architecture;
  const graph = new Graph();
  const used = new Set([EMBEDDINGS, HEAD]);
  const inBlocks = dtype === "q8" && device === "cpu";

  function tensor(name: string, ...shape: number[]): StoredTensor {
    used.add(name);
    return checkpoint.tensor(name, shape);
  }

  function vector(name: string, size: number): string {
    if (inBlocks) checkNumbers(tensor(name, size));
    return graph.weight(tensor(name, size));
  }

  function multiply(x: string, matrix: StoredTensor): string {
    if (inBlocks) return multiplyInBlocks(graph, x, matrix);
    if (device === "wasm") return graph.op(OWN_PRODUCT, [x, graph.weight(matrix)]);
    return graph.op("com.microsoft:FusedMatMul", [x, graph.weight(matrix)], { transB: 1 });
  }

  function linear(x: string, name: string, from: number, to: number, biased: boolean): string {
    const product = multiply(x, tensor(`${name}.weight`, to, from));
    return biased ? graph.op("Add", [product, vector(`${name}.bias`, to)]) : product;
  }

  function normalize(x: string, name: string, size = hidden): string {
    const scale = vector(`${name}.weight`, size);
    return graph.op("RMSNormalization", [x, scale], { epsilon: { float: architecture.epsilon } });
  }

  const [cos, sin] = ["cos", "sin"].map((name) => graph.input(name));
  const visible = device === "cpu" ? graph.input("visible") : "";
  const fresh: string[] = [];
  const compared: string[] = [];

  function rotate(x: string, count: number, norm: string): string {
    if (architecture.headNorms) {
      const byHead = graph.op("Reshape", [x, graph.integers([0, 0, count, headSize])]);
      x = graph.op("Reshape", [normalize(byHead, norm, headSize), graph.integers([0, 0, -1])]);
    }
    return graph.op("RotaryEmbedding", [x, cos, sin], { num_heads: count });
  }

  /** The attention operator could join the cached and new tokens itself, but it would keep every layer's copy until the pass ends. */
  function afterCache(added: string): string {
    const cached = graph.input(`cache.${fresh.length}`);
    fresh.push(added);
    return graph.op("Concat", [cached, added], { axis: 1 });
  }

  function attention(x: string, name: string): string {
    const project = (letter: string, count: number) =>
      linear(x, `${name}.${letter}_proj`, hidden, count * headSize, biases.queryKeyValue);
    const query = rotate(project("q", heads), heads, `${name}.q_norm`);
    const key = rotate(project("k", keyValueHeads), keyValueHeads, `${name}.k_norm`);
    compared.push(graph.expose(query), graph.expose(key));
    const value = project("v", keyValueHeads);
    const mixed = device === "wasm"
      ? graph.op(OWN_ATTENTION, [query, key, value])
      : graph.op("Attention", [query, afterCache(key), afterCache(value), visible], {
        q_num_heads: heads,
        kv_num_heads: keyValueHeads,
      });
    return linear(mixed, `${name}.o_proj`, heads * headSize, hidden, biases.output);
  }

  function mlp(x: string, name: string): string {
    const gate = linear(x, `${name}.gate_proj`, hidden, intermediate, biases.mlp);
    const up = linear(x, `${name}.up_proj`, hidden, intermediate, biases.mlp);
    // x · sigmoid(alpha · x), which at 1 is SiLU.
    const opened = graph.op("com.microsoft:QuickGelu", [gate], { alpha: { float: 1 } });
    return linear(graph.op("Mul", [opened, up]), `${name}.down_proj`, intermediate, hidden, biases.mlp);
  }

  /** As in Python, tied embeddings share one table only if the file lacks the other. */
  function table(name: string, twin: string): StoredTensor {
    const missing = architecture.tied && !checkpoint.names.includes(name);
    return checkpoint.tensor(missing ? twin : name, [vocabulary, hidden]);
  }

  function head(x: string): string {
    const matrix = table(HEAD, EMBEDDINGS);
    if (device === "wasm") return multiply(x, matrix);
    const slices = [];
    for (let row = 0; row < vocabulary; row += HEAD_SLICE) {
      slices.push(multiply(x, matrix.rows(row, Math.min(HEAD_SLICE, vocabulary - row))));
    }
    return graph.op("Concat", slices, { axis: 2 });
  }

  let x = graph.input("embeddings");
  for (let layer = 0; layer < architecture.layers; layer++) {
    const name = `model.layers.${layer}`;
    x = graph.op("Add", [x, attention(normalize(x, `${name}.input_layernorm`), `${name}.self_attn`)]);
    x = graph.op("Add", [x, mlp(normalize(x, `${name}.post_attention_layernorm`), `${name}.mlp`)]);
  }
  const scored = graph.op("Gather", [x, graph.input("scored", ELEMENT.I32)], { axis: 1 });
  const logits = graph.expose(head(normalize(scored, "model.norm")));
  if (device === "cpu") graph.output("fresh", graph.op("Concat", fresh, { axis: 2 }));

  // Old checkpoints store RoPE's frequencies. Like Python, we ignore them and compute our own.
  const spare = checkpoint.names.find((name) => !used.has(name) && !name.endsWith(".rotary_emb.inv_freq"));
  if (spare) {
    throw new Error(
      `${checkpoint.place}: the weights have a tensor ${quote(spare)}, for which config.json has no place. ` +
        "Use the config.json that was saved with these weights, and merge any adapter into them first.",
    );
  }
  return { graph, embeddings: table(EMBEDDINGS, HEAD), outputs: { logits, compared } };
}
