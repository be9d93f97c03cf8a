/** What the decoder needs of onnxruntime, whether that runs in WebAssembly or natively. */

export interface Tensor {
  dims: number[];
  data: Float32Array | Int32Array;
}

/** A tensor of the graph whose numbers are still on disk. */
export interface Weight {
  name: string;
  dims: number[];
  read(into: Float32Array): void;
}

export interface Session {
  /** Memory that `run` reads where it lies. It may hold anything at first. */
  allocate(length: number): Float32Array;
  free(data: Float32Array): void;
  /** Runs the graph, and gives the outputs with these names. */
  run(inputs: Record<string, Tensor>, outputs: string[]): Promise<Float32Array[]>;
  release(): Promise<void>;
}

export interface Backend {
  /** Whether the graph takes its weights as inputs to each run, rather than as constants. */
  feedsWeights: boolean;
  open(graph: Uint8Array, weights: Weight[], threads: number): Promise<Session>;
}

export function lengthOf({ dims }: { dims: number[] }): number {
  return dims.reduce((a, b) => a * b, 1);
}
