/**
 * onnxruntime-web, through its WebAssembly module's own functions. The package's `InferenceSession` would
 * copy the whole cache into WebAssembly at every step, and makes all models share one 4 GiB memory.
 */
import { startWasm } from "../host/onnxruntime.ts";
import { BEYOND_WASM } from "./memory.ts";
import { ELEMENT, type Graph, lengthOf } from "./onnx.ts";
import type { StoredTensor } from "./safetensors.ts";
import type { Session, Tensor } from "./session.ts";

type WasmFunction = (...numbers: number[]) => number;
type WasmFunctionName =
  | "_malloc"
  | "_free"
  | "_OrtInit"
  | "_OrtGetLastError"
  | "_OrtCreateSessionOptions"
  | "_OrtReleaseSessionOptions"
  | "_OrtCreateSession"
  | "_OrtReleaseSession"
  | "_OrtCreateTensor"
  | "_OrtGetTensorData"
  | "_OrtReleaseTensor"
  | "_OrtFree"
  | "_OrtRun";

interface Module extends Record<WasmFunctionName, WasmFunction> {
  HEAPU8: Uint8Array;
  getValue(address: number, type: "*"): number;
  UTF8ToString(address: number): string;
  mountExternalData(name: string, data: { byteLength: number; subarray(): Uint8Array }): void;
  unmountExternalData(): void;
}

const LOG_FATAL_ONLY = 4;
const ON_CPU = 1;
const FULL = `WebAssembly's 4 GiB are full. Use fewer tokens or generations at once, or ${BEYOND_WASM}.`;

/** A module cannot be shut down, nor its memory shrunk, so the next model reuses the module of a released one. */
const idle: { module: Module; threads: number }[] = [];

async function takeModule(threads: number): Promise<Module> {
  const index = idle.findIndex((entry) => entry.threads === threads);
  if (index >= 0) return idle.splice(index, 1)[0].module;
  const { module, threads: started } = await startWasm<Module>(threads);
  if (module._OrtInit(started, LOG_FATAL_ONLY)) throw new Error("onnxruntime-web did not start.");
  return module;
}

export class WasmSession implements Session {
  readonly #ort: Module;
  readonly #threads: number;
  readonly #allocated = new Set<Float32Array>();
  /** The module's memory, as `allocate` has seen it. It is a new object each time that it has grown. */
  readonly #memories = new WeakSet<ArrayBufferLike>();
  /** Frees what the current call has allocated in the module's memory. */
  readonly #cleanups: (() => void)[] = [];
  /** The address of each input's and output's name. */
  readonly #names = new Map<string, number>();
  /** One for each graph. */
  readonly #handles: number[] = [];

  constructor(ort: Module, threads: number) {
    this.#ort = ort;
    this.#threads = threads;
  }

  load(graph: Uint8Array, weights: Map<string, StoredTensor>): void {
    const ort = this.#ort;
    // onnxruntime asks for the weights one by one and copies each, so that one buffer serves them all.
    const buffer = new Float32Array(Math.max(0, ...[...weights.values()].map(lengthOf)));
    let failure: unknown;
    for (const [name, weight] of weights) {
      const byteLength = lengthOf(weight) * 4;
      const subarray = () => {
        try {
          weight.read(buffer.subarray(0, byteLength / 4));
        } catch (error) {
          failure = error; // onnxruntime would report only that something went wrong.
          throw error;
        }
        return new Uint8Array(buffer.buffer, 0, byteLength);
      };
      ort.mountExternalData(name, { byteLength, subarray });
    }
    // All other options are off: the graph needs no optimising, and an arena allocator would never free its memory.
    const options = ort._OrtCreateSessionOptions(0, 0, 0, 0, 0, 0, 0, LOG_FATAL_ONLY, 0, 0);
    try {
      const handle = ort._OrtCreateSession(this.#copy(graph), graph.length, options);
      if (!handle) throw failure ?? this.#lastError();
      this.#handles.push(handle);
    } finally {
      ort._OrtReleaseSessionOptions(options);
      ort.unmountExternalData();
      this.#cleanUp();
    }
  }

  allocate(length: number): Float32Array {
    const address = this.#malloc(length * 4);
    const data = new Float32Array(this.#memory(), address, length);
    this.#allocated.add(data);
    this.#memories.add(data.buffer);
    return data;
  }

  free(data: Float32Array): void {
    if (this.#allocated.delete(data)) this.#ort._free(data.byteOffset);
  }

  // deno-lint-ignore require-await
  async run(inputs: Record<string, Tensor>, outputs: string[]): Promise<Float32Array[]> {
    return this.runGraph(0, inputs, outputs).map(({ data }) => data as Float32Array);
  }

  runGraph(index: number, inputs: Record<string, Tensor>, outputs: string[]): Tensor[] {
    const names = (list: string[]) => this.#words(list.map((name) => this.#name(name)));
    try {
      const tensors = Object.values(inputs).map((tensor) => this.#tensor(tensor));
      const results = this.#words(outputs.map(() => 0));
      const given = [names(Object.keys(inputs)), this.#words(tensors), tensors.length];
      const wanted = [names(outputs), outputs.length, results];
      const failed = this.#ort._OrtRun(this.#handles[index], ...given, ...wanted, 0);
      if (failed) throw this.#lastError();
      return this.#readWords(results, outputs.length).map((tensor) => this.#take(tensor));
    } finally {
      this.#cleanUp();
    }
  }

  release(): Promise<void> {
    for (const data of this.#allocated) this.free(data);
    for (const address of this.#names.values()) this.#ort._free(address);
    for (const handle of this.#handles.splice(0)) this.#ort._OrtReleaseSession(handle);
    idle.push({ module: this.#ort, threads: this.#threads });
    return Promise.resolve();
  }

  #tensor({ dims, data }: Tensor): number {
    const type = data instanceof Int32Array ? ELEMENT.I32 : ELEMENT.F32;
    const address = this.#memories.has(data.buffer) ? data.byteOffset : this.#copy(data);
    const ort = this.#ort;
    const shape = this.#words(dims);
    const tensor = ort._OrtCreateTensor(type, address, data.byteLength, shape, dims.length, ON_CPU);
    if (!tensor) throw this.#lastError();
    this.#cleanups.push(() => ort._OrtReleaseTensor(tensor));
    return tensor;
  }

  /** Copies a result out of the module. */
  #take(tensor: number): Tensor {
    this.#cleanups.push(() => this.#ort._OrtReleaseTensor(tensor));
    const fields = this.#words([0, 0, 0, 0]);
    const failed = this.#ort._OrtGetTensorData(tensor, fields, fields + 4, fields + 8, fields + 12);
    if (failed) throw this.#lastError();
    const [, address, shape, rank] = this.#readWords(fields, 4);
    const dims = this.#readWords(shape, rank);
    this.#ort._OrtFree(shape);
    return { dims, data: new Float32Array(this.#memory(), address, lengthOf({ dims })).slice() };
  }

  /** Reading a value first brings `HEAPU8` up to date, in case another thread has grown the memory. */
  #memory(): ArrayBufferLike {
    this.#ort.getValue(0, "*");
    return this.#ort.HEAPU8.buffer;
  }

  #malloc(bytes: number): number {
    const address = this.#ort._malloc(bytes);
    if (address) return address;
    throw new RangeError(FULL);
  }

  /** Allocates memory that is freed when the current call ends. */
  #borrow(bytes: number): number {
    const address = this.#malloc(bytes);
    this.#cleanups.push(() => this.#ort._free(address));
    return address;
  }

  /** Puts a copy in borrowed memory, and gives its address. */
  #copy({ buffer, byteOffset, byteLength }: ArrayBufferView): number {
    const address = this.#borrow(byteLength);
    new Uint8Array(this.#memory(), address, byteLength).set(new Uint8Array(buffer, byteOffset, byteLength));
    return address;
  }

  /** `#copy`, for a list of 32-bit numbers or addresses. */
  #words(values: number[]): number {
    const address = this.#borrow(4 * values.length);
    new Uint32Array(this.#memory(), address, values.length).set(values);
    return address;
  }

  #name(name: string): number {
    if (!this.#names.has(name)) {
      const bytes = new TextEncoder().encode(`${name}\0`);
      const address = this.#malloc(bytes.length);
      new Uint8Array(this.#memory()).set(bytes, address);
      this.#names.set(name, address);
    }
    return this.#names.get(name)!;
  }

  #readWords(address: number, count: number): number[] {
    return [...new Uint32Array(this.#memory(), address, count)];
  }

  #lastError(): Error {
    const fields = this.#words([0, 0]);
    this.#ort._OrtGetLastError(fields, fields + 4);
    const message = this.#ort.UTF8ToString(this.#readWords(fields, 2)[1]);
    return /bad_alloc|failed to allocate/i.test(message)
      ? new RangeError(FULL)
      : new Error(`onnxruntime-web: ${message}`);
  }

  #cleanUp(): void {
    for (const cleanup of this.#cleanups.splice(0).reverse()) cleanup();
  }
}

export function openWasm(graph: Graph, threads: number): Promise<Session> {
  return openWasmGraphs([graph], threads);
}

/** Several graphs that share one module, and so one memory. */
export async function openWasmGraphs(graphs: Graph[], threads: number): Promise<WasmSession> {
  const session = new WasmSession(await takeModule(threads), threads);
  try {
    for (const graph of graphs) {
      const encoded = await graph.encode((_, name) => ({ dtype: "F32", location: name }));
      session.load(encoded, graph.weights as Map<string, StoredTensor>);
    }
  } catch (error) {
    await session.release();
    throw error;
  }
  return session;
}
