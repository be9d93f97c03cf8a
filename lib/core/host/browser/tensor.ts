/** A tensor with the fields of transformers.js's, since that package would double every page's bundle. */
import type { IntTensor } from "../tensor.ts";

export function int64Tensor(data: BigInt64Array, dims: number[]): IntTensor<unknown> {
  return { type: "int64", dims, data, size: data.length, tolist: () => nest(data, dims) };
}

function nest(data: BigInt64Array, [length, ...inner]: number[]): unknown[] {
  if (inner.length === 0) return [...data];
  const size = data.length / length;
  return Array.from({ length }, (_, index) => nest(data.subarray(index * size, (index + 1) * size), inner));
}
