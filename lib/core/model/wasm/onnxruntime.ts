/**
 * onnxruntime-web, through its WebAssembly module's own functions. A token takes over a hundred small runs, and the
 * package's `InferenceSession` would allocate every tensor anew for each.
 */
import { startWasm } from "../../host/onnxruntime.ts";
import { outOfMemory } from "../memory.ts";
import { ELEMENT, type Graph, lengthOf } from "../onnx.ts";
import type { Tensor } from "../session.ts";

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
  UTF8ToString(address: number): string;
}

const LOG_FATAL_ONLY = 4;
const ON_CPU = 1;

/** All models share one module, since it holds none of their weights. */
let started: Promise<Module> | undefined;

async function start(): Promise<Module> {
  const module = await startWasm<Module>();
  if (module._OrtInit(1, LOG_FATAL_ONLY)) throw new Error("onnxruntime-web did not start.");
  return module;
}

/** The graph has no weights: those are inputs too. */
export async function openWasmGraph(graph: Graph): Promise<WasmGraph> {
  started ??= start().catch((error) => {
    started = undefined;
    throw error;
  });
  return new WasmGraph(await started, graph, await graph.encode());
}

/** Things in the module's memory that are freed together. */
class Allocations {
  readonly #cleanups: (() => void)[] = [];

  constructor(readonly ort: Module) {}

  onFree(cleanup: () => void): void {
    this.#cleanups.push(cleanup);
  }

  /** Puts a copy in the module's memory, and gives its address. */
  copy({ buffer, byteOffset, byteLength }: ArrayBufferView): number {
    const address = this.ort._malloc(byteLength) >>> 0;
    if (!address) throw outOfMemory();
    this.onFree(() => this.ort._free(address));
    this.ort.HEAPU8.set(new Uint8Array(buffer, byteOffset, byteLength), address);
    return address;
  }

  /** `copy`, for a list of 32-bit numbers or addresses. */
  words(values: number[]): number {
    return this.copy(Uint32Array.from(values));
  }

  readWords(address: number, count: number): number[] {
    return [...new Uint32Array(this.ort.HEAPU8.buffer, address, count)];
  }

  lastError(): Error {
    const fields = this.words([0, 0]);
    this.ort._OrtGetLastError(fields, fields + 4);
    const message = this.ort.UTF8ToString(this.readWords(fields, 2)[1]);
    return /bad_alloc|failed to allocate/i.test(message)
      ? outOfMemory()
      : new Error(`onnxruntime-web: ${message}`);
  }

  free(): void {
    for (const cleanup of this.#cleanups.splice(0).reverse()) cleanup();
  }
}

/** The tensors of a run, in the module's memory. They serve again for as long as the shapes stay the same. */
interface Binding {
  memory: Allocations;
  inputs: Tensor[];
  outputs: Tensor[];
  /** The addresses of the two lists of onnxruntime's tensors. */
  inputList: number;
  outputList: number;
}

const sameShape = ({ dims }: Tensor, other: Tensor) =>
  dims.length === other.dims.length && dims.every((size, axis) => size === other.dims[axis]);

export class WasmGraph {
  readonly #memory: Allocations;
  readonly #outputCount: number;
  readonly #run: (inputList: number, outputList: number) => void;
  #binding: Binding | undefined;

  constructor(ort: Module, { inputs, outputs }: Graph, encoded: Uint8Array) {
    const memory = this.#memory = new Allocations(ort);
    // All other options are off: the graph needs no optimising, and an arena allocator would never free its memory.
    const options = ort._OrtCreateSessionOptions(0, 0, 0, 0, 0, 0, 0, LOG_FATAL_ONLY, 0, 0);
    const session = ort._OrtCreateSession(memory.copy(encoded), encoded.length, options);
    ort._OrtReleaseSessionOptions(options);
    if (!session) throw memory.lastError();
    memory.onFree(() => ort._OrtReleaseSession(session));
    const [inputNames, outputNames] = [inputs, outputs].map((values) =>
      memory.words(values.map(({ name }) => memory.copy(new TextEncoder().encode(`${name}\0`))))
    );
    this.#outputCount = outputs.length;
    this.#run = (inputList, outputList) => {
      const failed = ort._OrtRun(
        session,
        inputNames,
        inputList,
        inputs.length,
        outputNames,
        outputs.length,
        outputList,
        0,
      );
      if (failed) throw memory.lastError();
    };
  }

  /** The results are valid until the next run, which may take them as its inputs. */
  run(inputs: Tensor[]): Tensor[] {
    const bound = this.#binding;
    if (bound?.inputs.every((tensor, index) => sameShape(tensor, inputs[index]))) {
      bound.inputs.forEach(({ data }, index) => data.set(inputs[index].data));
      this.#run(bound.inputList, bound.outputList);
      return bound.outputs;
    }
    const memory = new Allocations(this.#memory.ort);
    try {
      this.#binding = this.#runAndBind(inputs, memory);
    } catch (error) {
      memory.free();
      throw error;
    }
    bound?.memory.free();
    return this.#binding.outputs;
  }

  release(): void {
    this.#binding?.memory.free();
    this.#memory.free();
  }

  /** onnxruntime allocates the outputs whose places in the list are empty, and writes into the others. */
  #runAndBind(given: Tensor[], memory: Allocations): Binding {
    const placed = given.map((tensor) => place(tensor, memory));
    const inputList = memory.words(placed.map(({ handle }) => handle));
    const outputList = memory.words(Array(this.#outputCount).fill(0));
    this.#run(inputList, outputList);
    const outputs = memory.readWords(outputList, this.#outputCount).map((handle) => view(handle, memory));
    return { memory, inputs: placed.map(({ tensor }) => tensor), outputs, inputList, outputList };
  }
}

/** Copies a tensor into the module. */
function place({ dims, data }: Tensor, memory: Allocations): { handle: number; tensor: Tensor } {
  const { ort } = memory;
  const [type, Numbers] = data instanceof Int32Array
    ? [ELEMENT.I32, Int32Array]
    : [ELEMENT.F32, Float32Array];
  const address = memory.copy(data);
  const handle = ort._OrtCreateTensor(
    type,
    address,
    data.byteLength,
    memory.words(dims),
    dims.length,
    ON_CPU,
  );
  if (!handle) throw memory.lastError();
  memory.onFree(() => ort._OrtReleaseTensor(handle));
  return {
    handle,
    tensor: { dims, data: new Numbers(ort.HEAPU8.buffer as ArrayBuffer, address, data.length) },
  };
}

/** One of onnxruntime's results, where it lies. */
function view(handle: number, memory: Allocations): Tensor {
  const { ort } = memory;
  memory.onFree(() => ort._OrtReleaseTensor(handle));
  const fields = memory.words([0, 0, 0, 0]);
  if (ort._OrtGetTensorData(handle, fields, fields + 4, fields + 8, fields + 12)) throw memory.lastError();
  const [, address, shape, rank] = memory.readWords(fields, 4);
  const dims = memory.readWords(shape, rank);
  ort._OrtFree(shape);
  return { dims, data: new Float32Array(ort.HEAPU8.buffer, address, lengthOf({ dims })) };
}
