/** Refuses a model or a batch that will not fit, before any time is spent on it. */
import { DEVICES, machineMemory } from "../host/onnxruntime.ts";
import type { Architecture } from "./config.ts";

/** Where a model runs: `"wasm"` is our kernel with onnxruntime-web, and `"cpu"` is onnxruntime-node. */
export type Device = "wasm" | "cpu";

/** `"fp32"` computes in float32 on the exact weights, and `"q8"` rounds them to 8-bit integers with scales. */
export type Dtype = "fp32" | "q8";
export const DTYPES: readonly Dtype[] = ["fp32", "q8"];

/** A long prompt is read in passes of about this many tokens, over all rows. That bounds the working memory. */
export const PASS_TOKENS = 128;

const GIB = 2 ** 30;
/** For onnxruntime itself, and for the matrix that it is repacking or the unused pages of a slab. */
const RESERVE = GIB / 8;
/** Memory needed for each byte of weights. Blocks have headers and scales, and repacking leaves gaps. */
const SPREAD: Record<Device, Record<Dtype, number>> = {
  wasm: { fp32: 1.02, q8: 1.02 },
  cpu: { fp32: 1.1, q8: 1.3 },
};

const gib = (bytes: number) => `${(bytes / GIB).toFixed(1)} GiB`;

/** The remedy when WebAssembly's memory is too small. */
export const BEYOND_WASM = DEVICES.includes("cpu")
  ? 'load the model with device: "cpu"'
  : "run it outside a browser";

export function outOfMemory(cause?: unknown): RangeError {
  return new RangeError(
    `WebAssembly's memory is full. Use fewer tokens or generations at once, or ${BEYOND_WASM}.`,
    { cause },
  );
}

function roomOn(device: Device): { bytes: number; limit: string; remedy: string } {
  const bytes = machineMemory();
  if (device === "wasm" && bytes > 4 * GIB) {
    return { bytes: 4 * GIB, limit: "WebAssembly has 4 GiB", remedy: BEYOND_WASM };
  }
  return { bytes, limit: `this machine has ${gib(bytes)}`, remedy: "use a machine with more memory" };
}

/** Where and how a model is held. */
export interface Placement {
  device: Device;
  dtype: Dtype;
}

/** The bytes of the matrices, which is also what each new token has to read. Embeddings stay on disk. */
export function weightBytes(architecture: Architecture, { device, dtype }: Placement): number {
  const { vocabulary, hidden, intermediate, layers, heads, keyValueHeads, headSize } = architecture;
  const rows = vocabulary + layers * (2 * (heads + keyValueHeads) * headSize + 3 * intermediate);
  const exactBytes = device === "wasm" && architecture.isBf16 ? 2 : 4;
  return (dtype === "q8" ? 1 : exactBytes) * hidden * rows;
}

export function checkModelFits(architecture: Architecture, placement: Placement, place: string): void {
  const room = roomOn(placement.device);
  const needed = bytesFor(architecture, placement, 1, 1);
  if (needed <= room.bytes) return;
  const fitsIn8Bits = bytesFor(architecture, { ...placement, dtype: "q8" }, 1, 1) <= room.bytes;
  throw new RangeError(
    `${place} needs ${gib(needed)} in ${
      placement.dtype === "q8" ? "8 bits" : "float32"
    }, and ${room.limit}. ` +
      `Choose ${fitsIn8Bits ? 'dtype: "q8" or ' : ""}a smaller model, or ${room.remedy}.`,
  );
}

export function checkBatchFits(
  architecture: Architecture,
  placement: Placement,
  rows: number,
  length: number,
): void {
  const room = roomOn(placement.device);
  const needed = bytesFor(architecture, placement, rows, length);
  if (needed <= room.bytes) return;
  const empty = bytesFor(architecture, placement, rows, 0);
  const most = Math.floor(length * (room.bytes - empty) / (needed - empty));
  const shorter = most > 0 ? `Keep the prompt and the new tokens within ${most}` : "Shorten the text";
  throw new RangeError(
    `${rows} × ${length} tokens need ${gib(needed)} with this model, and ${room.limit}. ` +
      `${shorter}, ${rows > 1 ? "send fewer rows, " : ""}or ${room.remedy}.`,
  );
}

export function bytesFor(
  architecture: Architecture,
  placement: Placement,
  rows: number,
  length: number,
): number {
  const { vocabulary, hidden, intermediate, layers, heads, keyValueHeads, headSize } = architecture;
  const cachedToken = 2 * layers * keyValueHeads * headSize;
  // On "cpu" the cache has spare room and attention copies one layer of it. A pass holds all its scores at once.
  const [room, attending] = placement.device === "cpu"
    ? [1.3, 2 * cachedToken + (heads + 2) * length]
    : [1, 0];
  const tokenInPass = 2 * vocabulary + 8 * (hidden + intermediate) + attending;
  const numbers = room * rows * (length + 32) * cachedToken + Math.max(PASS_TOKENS, rows) * tokenInPass;
  return RESERVE + SPREAD[placement.device][placement.dtype] * weightBytes(architecture, placement) +
    4 * numbers;
}
