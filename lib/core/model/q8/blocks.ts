/** 8-bit products for onnxruntime-node. Each block of a row has its own scale. */
import { damaged } from "../decoder.ts";
import { type Graph, lengthOf } from "../onnx.ts";
import type { StoredTensor } from "../safetensors.ts";
import { round } from "./round.ts";

/** Blocks of 32, as in llama.cpp's Q8_0, generate 10% slower and are hardly more accurate. */
const BLOCK = 64;
/** onnxruntime then rounds each token's vector too, block by block. Otherwise it is twenty times slower. */
const ROUND_ACTIVATIONS = 4;

export function multiplyInBlocks(graph: Graph, x: string, matrix: StoredTensor): string {
  const [height, width] = matrix.dims;
  const blocks = Math.ceil(width / BLOCK);
  // Weights are computed in the order in which they were added, so the scales are held here only briefly.
  const waiting: Float32Array[] = [];
  const integers = graph.weight({
    dtype: "U8",
    dims: [height, blocks, BLOCK],
    compute() {
      const { integers, scales } = quantize(matrix, blocks);
      waiting.push(scales);
      return integers;
    },
  });
  const scales = graph.weight({ dtype: "F32", dims: [height, blocks], compute: () => waiting.pop()! });
  return graph.op("com.microsoft:MatMulNBits", [x, integers, scales], {
    N: height,
    K: width,
    bits: 8,
    block_size: BLOCK,
    accuracy_level: ROUND_ACTIVATIONS,
  });
}

/** Quantising a token's vector hides any NaN in it, so the float weights are checked for NaN first. */
export function checkNumbers(tensor: StoredTensor): void {
  const values = new Float32Array(lengthOf(tensor));
  tensor.read(values);
  if (!values.every(Number.isFinite)) throw damaged(tensor.path);
}

function quantize(matrix: StoredTensor, blocks: number): { integers: Int8Array; scales: Float32Array } {
  const [height] = matrix.dims;
  const integers = new Int8Array(height * blocks * BLOCK);
  const scales = new Float32Array(height * blocks);
  let row = 0;
  for (const values of matrix.eachRow()) {
    const into = integers.subarray(row * blocks * BLOCK);
    for (let block = 0; block < blocks; block++) {
      const end = Math.min((block + 1) * BLOCK, values.length);
      scales[row * blocks + block] = round(values, into, block * BLOCK, end);
    }
    row++;
  }
  if (scales.includes(NaN)) throw damaged(matrix.path);
  // onnxruntime wants them unsigned, with 128 for zero: the same bytes with the top bit flipped.
  const words = new Int32Array(integers.buffer);
  for (let i = 0; i < words.length; i++) words[i] ^= 0x80808080;
  return { integers, scales };
}
