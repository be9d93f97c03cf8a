/** What `return_tensors` gives. */
import { int64Tensor, type IntTensor } from "../host/tensor.ts";

export type { IntTensor };

export function toTensor(values: number[], dims: number[]): IntTensor<unknown> {
  return int64Tensor(BigInt64Array.from(values, BigInt), dims);
}
