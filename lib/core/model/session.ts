/** What the decoder needs of onnxruntime, whether that runs in WebAssembly or natively. */
import type { Graph } from "./onnx.ts";

export interface Tensor {
  dims: number[];
  data: Float32Array | Int32Array;
}

export interface Session {
  /** Memory that `run` reads in place. It is not initialised. */
  allocate(length: number): Float32Array;
  free(data: Float32Array): void;
  /** Runs the graph, and gives the outputs with these names. */
  run(inputs: Record<string, Tensor>, outputs: string[]): Promise<Float32Array[]>;
  release(): Promise<void>;
}

/** Starts a session. It chooses how the graph's weights get from disk into onnxruntime. */
export type Backend = (graph: Graph, threads: number) => Promise<Session>;
