/**
 * The network of Llama, Qwen2 and Qwen3 as an ONNX graph.
 *
 * Inputs, for B rows of S new tokens after P cached places:
 * - `embeddings` [B, S, hidden], and `cos` and `sin` [B, S, head size / 2] of each token's position
 * - `visible` [B, 1, S, P + S]: 0 where a token may look at another, hugely negative where it may not
 * - `cache.0`, `cache.1`, … [B, key-value heads, P, head size]: each layer's keys, then its values
 * - `scored` [K]: which of the S tokens to score
 *
 * Outputs: `logits` [B, K, vocabulary], and `fresh` [B, S, …], the new tokens' part of every cache.
 */
import { quote } from "../options.ts";
import type { Architecture } from "./config.ts";
import { ELEMENT, Graph } from "./onnx.ts";
import type { Checkpoint, Reader } from "./safetensors.ts";
import type { Weight } from "./session.ts";

const EMBEDDINGS = "model.embed_tokens.weight";
const HEAD = "lm_head.weight";

/** A matrix is held twice while onnxruntime repacks it, so the largest is cut into slices of this many rows. */
const HEAD_SLICE = 4096;

export function buildGraph(
  architecture: Architecture,
  checkpoint: Checkpoint,
  feedsWeights: boolean,
): { graph: Graph; weights: Weight[]; readEmbedding: Reader } {
  const { vocabulary, hidden, intermediate, heads, keyValueHeads, headSize, biases } = architecture;
  const graph = new Graph();
  const weights: Weight[] = [];
  const used = new Set([EMBEDDINGS, HEAD]);

  function weight(dims: number[], read: Weight["read"]): string {
    const name = `weight.${weights.length}`;
    weights.push({ name, dims, read });
    return feedsWeights ? graph.input(name) : graph.external(name, dims);
  }

  /** The checkpoint's tensors of these heights, one below the other: vectors, or matrices of one `width`. */
  function stacked(heights: Record<string, number>, suffix: string, ...width: number[]): string {
    let height = 0;
    const parts = Object.entries(heights).map(([name, rows]) => {
      used.add(name + suffix);
      const [start, end] = [height, height += rows].map((row) => row * (width[0] ?? 1));
      return { start, end, read: checkpoint.reader(name + suffix, [rows, ...width]) };
    });
    return weight([height, ...width], (into) => {
      for (const { start, end, read } of parts) read(into.subarray(start, end));
    });
  }

  const multiply = (x: string, matrix: string) =>
    graph.op("com.microsoft:FusedMatMul", [x, matrix], { transB: 1 });

  /** Linear layers that read the same input run as one product, which the threads share better. */
  function linear(x: string, width: number, heights: Record<string, number>, biased: boolean): string[] {
    const product = multiply(x, stacked(heights, ".weight", width));
    const sum = biased ? graph.op("Add", [product, stacked(heights, ".bias")]) : product;
    const sizes = Object.values(heights);
    return sizes.length > 1
      ? graph.ops(sizes.length, "Split", [sum, graph.integers(sizes)], { axis: 2 })
      : [sum];
  }

  function normalize(x: string, name: string, size = hidden): string {
    const scale = stacked({ [name]: size }, ".weight");
    return graph.op("RMSNormalization", [x, scale], { epsilon: { float: architecture.epsilon } });
  }

  const [cos, sin, visible] = ["cos", "sin", "visible"].map((name) => graph.input(name));
  const fresh: string[] = [];

  function rotate(x: string, count: number, norm: string): string {
    if (architecture.headNorms) {
      const byHead = graph.op("Reshape", [x, graph.integers([0, 0, count, headSize])]);
      x = graph.op("Reshape", [normalize(byHead, norm, headSize), graph.integers([0, 0, -1])]);
    }
    return graph.op("RotaryEmbedding", [x, cos, sin], { num_heads: count });
  }

  function attention(x: string, name: string): string {
    const [query, key, value] = linear(x, hidden, {
      [`${name}.q_proj`]: heads * headSize,
      [`${name}.k_proj`]: keyValueHeads * headSize,
      [`${name}.v_proj`]: keyValueHeads * headSize,
    }, biases.queryKeyValue);
    const asked = rotate(query, heads, `${name}.q_norm`);
    const added = [rotate(key, keyValueHeads, `${name}.k_norm`), value];
    const cached = added.map((tensor) => graph.input(`cache.${fresh.push(tensor) - 1}`));
    const [mixed] = graph.ops(3, "Attention", [asked, ...added, visible, ...cached], {
      q_num_heads: heads,
      kv_num_heads: keyValueHeads,
    });
    return linear(mixed, heads * headSize, { [`${name}.o_proj`]: hidden }, biases.output)[0];
  }

  function mlp(x: string, name: string): string {
    const [gate, up] = linear(x, hidden, {
      [`${name}.gate_proj`]: intermediate,
      [`${name}.up_proj`]: intermediate,
    }, biases.mlp);
    // x · sigmoid(alpha · x), which at 1 is SiLU.
    const opened = graph.op("com.microsoft:QuickGelu", [gate], { alpha: { float: 1 } });
    return linear(
      graph.op("Mul", [opened, up]),
      intermediate,
      { [`${name}.down_proj`]: hidden },
      biases.mlp,
    )[0];
  }

  /** As in Python, tied tables stand in for each other only where the file leaves one out. */
  function table(name: string, twin: string): Reader {
    const missing = architecture.tied && !checkpoint.names.includes(name);
    return checkpoint.reader(missing ? twin : name, [vocabulary, hidden]);
  }

  function head(x: string): string {
    const read = table(HEAD, EMBEDDINGS);
    const slices = [];
    for (let row = 0; row < vocabulary; row += HEAD_SLICE) {
      const dims = [Math.min(HEAD_SLICE, vocabulary - row), hidden];
      slices.push(multiply(x, weight(dims, (into) => read(into, row * hidden))));
    }
    return graph.op("Concat", slices, { axis: 2 });
  }

  let x = graph.input("embeddings");
  for (let layer = 0; layer < architecture.layers; layer++) {
    const name = `model.layers.${layer}`;
    x = graph.op("Add", [x, attention(normalize(x, `${name}.input_layernorm`), `${name}.self_attn`)]);
    x = graph.op("Add", [x, mlp(normalize(x, `${name}.post_attention_layernorm`), `${name}.mlp`)]);
  }
  const scored = graph.op("Gather", [x, graph.input("scored", ELEMENT.int32)], { axis: 1 });
  graph.output("logits", head(normalize(scored, "model.norm")));
  graph.output("fresh", graph.op("Concat", fresh, { axis: 2 }));

  // Old checkpoints store the rotation's frequencies, which Python too computes afresh.
  const spare = checkpoint.names.find((name) => !used.has(name) && !name.endsWith(".rotary_emb.inv_freq"));
  if (spare) {
    throw new Error(
      `${checkpoint.place}: the weights have a tensor ${quote(spare)}, for which config.json has no place. ` +
        "Use the config.json that was saved with these weights, and merge any adapter into them first.",
    );
  }
  return { graph, weights, readEmbedding: table(EMBEDDINGS, HEAD) };
}
