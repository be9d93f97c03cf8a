/** Reads tensors from safetensors files as float32, a piece at a time, so that no file is held in memory. */
import { advice } from "../host/environment.ts";
import type { ModelFile } from "../hub/file.ts";
import { isRecord, printable, quote } from "../host/options.ts";

/** A tensor, or some of its rows, whose numbers are still on disk. */
export interface StoredTensor {
  path: string;
  dtype: "BF16" | "F16" | "F32";
  dims: number[];
  /** Where its bytes start in the file, and how many they are. */
  offset: number;
  length: number;
  /** Fills `into`, which has room for exactly its numbers. */
  read(into: Float32Array): void;
  rows(first: number, count: number): StoredTensor;
  /** Yields each row's numbers. They are valid only until the next row is read. */
  eachRow(): Generator<Float32Array>;
}

interface HeaderEntry {
  path: string;
  file: ModelFile;
  dtype: string;
  shape: number[];
  start: number;
  end: number;
}

/** The format's own limit. */
const LONGEST_HEADER = 100_000_000;

/** Small enough to stay in the processor's cache between being read and being widened. */
const piece = new Uint16Array(1 << 16);

/** How each 16-bit type becomes float32. Both fit exactly. */
const WIDEN: Record<string, (into: Float32Array) => void> = {
  BF16(into) {
    const bits = new Int32Array(into.buffer, into.byteOffset, into.length);
    for (let i = 0; i < bits.length; i++) bits[i] = piece[i] << 16;
  },
  F16(into) {
    float16Values ??= new Float32Array(1 << 16).map((_, bits) => fromFloat16(bits));
    for (let i = 0; i < into.length; i++) into[i] = float16Values[piece[i]];
  },
};
let float16Values: Float32Array | undefined;

export function fromFloat16(bits: number): number {
  const sign = bits >> 15 ? -1 : 1;
  const exponent = (bits >> 10) & 31;
  const fraction = (bits & 1023) / 1024;
  if (exponent === 31) return fraction ? NaN : sign * Infinity;
  return sign * (exponent ? 2 ** (exponent - 15) * (1 + fraction) : 2 ** -14 * fraction);
}

/** A model's weights, in one file or several. */
export class Checkpoint {
  readonly place: string;
  readonly #entries = new Map<string, HeaderEntry>();
  readonly #files: ModelFile[] = [];
  readonly #stamp: string;

  /** `place` names the model in errors. */
  constructor(files: ModelFile[], place: string) {
    this.place = place;
    try {
      for (const file of files) {
        this.#files.push(file);
        // A network saved without its last layer names its tensors without the leading "model.".
        for (const [name, entry] of readHeader(file.path ?? file.name, file)) {
          this.#entries.set(name.replace(/^(?=(embed_tokens|layers|norm)\.)/, "model."), entry);
        }
      }
    } catch (error) {
      this.close();
      throw error;
    }
    this.#stamp = this.#currentStamp();
  }

  get names(): string[] {
    return [...this.#entries.keys()];
  }

  /** Checks that the tensor is there, with this shape and a type that we read. */
  tensor(name: string, shape: number[]): StoredTensor {
    const entry = this.#entries.get(name);
    const remedy = "Use the config.json that was saved with these weights.";
    if (!entry) throw new Error(`${this.place}: the weights have no tensor ${name}. ${remedy}`);
    const { path, dtype, start, end } = entry;
    if (dtype !== "BF16" && dtype !== "F16" && dtype !== "F32") {
      throw new Error(`${path}: ${name} has type ${quote(dtype)}. Use weights in BF16, F16 or F32.`);
    }
    if (String(entry.shape) !== String(shape)) {
      throw new Error(
        `${path}: ${name} has shape [${entry.shape}], but config.json says [${shape}]. ${remedy}`,
      );
    }
    const tensor = stored({ ...entry, dtype }, shape, start);
    if (tensor.length === end - start) return tensor;
    throw corrupt(path, `${name} has ${end - start} bytes, which does not suit its shape`);
  }

  /** Embeddings are read as they are needed, and must belong with the weights that were read earlier. */
  checkUnchanged(): void {
    if (this.#currentStamp() === this.#stamp) return;
    throw new Error(`${this.place}: the weights changed on disk after loading. Call loadModel again.`);
  }

  close(): void {
    for (const file of this.#files.splice(0)) file.close();
  }

  #currentStamp(): string {
    return this.#files.map((file) => file.stamp()).join();
  }
}

function stored(
  entry: HeaderEntry & Pick<StoredTensor, "dtype">,
  dims: number[],
  offset: number,
): StoredTensor {
  const { path, dtype } = entry;
  const rowBytes = dims.slice(1).reduce((a, b) => a * b, dtype === "F32" ? 4 : 2);
  return {
    path,
    dtype,
    dims,
    offset,
    length: dims[0] * rowBytes,
    rows: (first, count) => stored(entry, [count, ...dims.slice(1)], offset + first * rowBytes),
    *eachRow() {
      const [height, width] = dims;
      const step = Math.ceil(piece.length / width);
      const buffer = new Float32Array(step * width);
      for (let first = 0; first < height; first += step) {
        const count = Math.min(step, height - first);
        this.rows(first, count).read(buffer.subarray(0, count * width));
        for (let row = 0; row < count; row++) yield buffer.subarray(row * width, (row + 1) * width);
      }
    },
    read(into) {
      if (dtype === "F32") return readInto(entry, into, offset);
      for (let done = 0; done < into.length; done += piece.length) {
        const part = into.subarray(done, done + piece.length);
        readInto(entry, piece.subarray(0, part.length), offset + 2 * done);
        WIDEN[dtype](part);
      }
    },
  };
}

function corrupt(path: string, cause: string): Error {
  return new Error(
    `${path} is not a sound safetensors file: ${printable(cause)}. Delete it and download it again.`,
  );
}

function readInto(
  { path, file }: Pick<HeaderEntry, "path" | "file">,
  into: ArrayBufferView,
  at: number,
): void {
  const bytes = new Uint8Array(into.buffer, into.byteOffset, into.byteLength);
  for (let done = 0; done < bytes.length;) {
    const count = file.read(bytes.subarray(done), at + done);
    if (count === 0) throw corrupt(path, "it ends too early");
    done += count;
  }
}

/** The file is eight bytes of length, that much JSON, then the tensors' bytes from end to end. */
function readHeader(path: string, file: ModelFile): [string, HeaderEntry][] {
  const prefix = new DataView(new ArrayBuffer(8));
  readInto({ path, file }, prefix, 0);
  if (new TextDecoder().decode(prefix) === "version ") {
    throw new Error(
      `${path} is a Git LFS pointer, not the weights. ${
        advice('Run "git lfs pull" in its folder.', "Download the file itself.")
      }`,
    );
  }
  const { size } = file;
  const length = Number(prefix.getBigUint64(0, true));
  if (length > Math.min(size - 8, LONGEST_HEADER)) throw corrupt(path, "it has no whole header");
  const json = new Uint8Array(length);
  readInto({ path, file }, json, 8);
  let header: unknown;
  try {
    header = JSON.parse(new TextDecoder().decode(json));
  } catch { /* Reported on the next line. */ }
  if (!isRecord(header)) throw corrupt(path, "its header is not a JSON object");

  const isCounts = (list: unknown): list is number[] =>
    Array.isArray(list) && list.every((n) => Number.isSafeInteger(n) && n >= 0);
  const entries: [string, HeaderEntry][] = [];
  for (const [name, tensor] of Object.entries(header)) {
    if (name === "__metadata__") continue;
    const { dtype, shape, data_offsets: range } = isRecord(tensor) ? tensor : header;
    if (typeof dtype !== "string" || !isCounts(shape) || !isCounts(range) || !(range[0] <= range[1])) {
      throw corrupt(path, `its header does not describe ${quote(name)}`);
    }
    const [start, end] = range.map((offset) => 8 + length + offset);
    entries.push([name, { path, file, dtype, shape, start, end }]);
  }
  let reached = 8 + length;
  for (const [name, { start, end }] of entries.sort(([, a], [, b]) => a.start - b.start || a.end - b.end)) {
    if (start !== reached) {
      throw corrupt(path, `${quote(name)} does not start where the tensor before it ends`);
    }
    reached = end;
  }
  if (reached !== size) throw corrupt(path, `it has ${size} bytes, but its header says ${reached}`);
  return entries;
}
