/** transformers.js's tensors. That package is slow to load, so it is loaded on first use. */
import { createRequire } from "node:module";
import { fileURLToPath } from "node:url";

/** An int64 `Tensor` of transformers.js. `Values` is what `tolist()` gives. */
export interface IntTensor<Values = bigint[][]> {
  readonly type: "int64";
  readonly dims: number[];
  readonly data: BigInt64Array;
  readonly size: number;
  tolist(): Values;
}

let Tensor: new (type: "int64", data: BigInt64Array, dims: number[]) => IntTensor<unknown>;

export function int64Tensor(data: BigInt64Array, dims: number[]): IntTensor<unknown> {
  // The ES module and not the CommonJS build, so that this is the class that a caller's `import` gives.
  Tensor ??=
    createRequire(import.meta.url)(fileURLToPath(import.meta.resolve("@huggingface/transformers"))).Tensor;
  return new Tensor("int64", data, dims);
}
