/** What the decoder needs of a device: something that runs our graph, and keeps the KV cache in its own way. */
import type { Architecture } from "./config.ts";
import type { Cache, Sequence } from "./decoder.ts";
import type { Dtype } from "./memory.ts";
import type { Graph } from "./onnx.ts";

export interface Tensor {
  dims: number[];
  data: Float32Array | Int32Array;
}

/** One run of the graph, on the next `count` tokens of each row. */
export interface Pass {
  rows: Sequence[];
  count: number;
  /** The graph's inputs, except those that come from the cache. */
  inputs: Record<string, Tensor>;
  /** The names of the outputs that are wanted. */
  outputs: string[];
}

export interface Session {
  newCache(rows: number): Cache;
  /** Gives the outputs, and adds the tokens to a cache that this session made. */
  run(pass: Pass, cache: Cache): Promise<Float32Array[]>;
  release(): Promise<void>;
}

/** Starts a session. It chooses how the graph's weights get from disk into memory. */
export type Backend = (
  graph: Graph,
  architecture: Architecture,
  dtype: Dtype,
  threads: number,
) => Promise<Session>;
