/**
 * The device "wasm". Our kernel runs the matrix products and attention, on all threads. Between them onnxruntime-web
 * runs the rest of the graph, on one thread, because its other threads would spin on the processors all the time.
 */
import type { Architecture } from "../config.ts";
import type { Dtype } from "../memory.ts";
import { type Graph, lengthOf } from "../onnx.ts";
import type { StoredTensor } from "../safetensors.ts";
import type { Session, Tensor } from "../session.ts";
import { openKernel } from "./kernel/kernel.ts";
import { Matrices } from "./matrices.ts";
import { openWasmGraph, type WasmGraph } from "./onnxruntime.ts";
import { PagedCache } from "./paged-cache.ts";
import { cutIntoStages, type PassStage } from "./stages.ts";

interface LoadedStage extends Pick<PassStage, "inputs" | "outputs"> {
  /** The graph or the kernel. A stage's results lie in its memory, and its next run overwrites them. */
  runner: object;
  run(inputs: Tensor[], cache: PagedCache): Tensor[];
}

export async function openWasm(
  graph: Graph,
  architecture: Architecture,
  dtype: Dtype,
  threads: number,
): Promise<Session> {
  const kernel = await openKernel(threads);
  const weights = graph.weights as Map<string, StoredTensor>;
  const graphs = new Map<string, WasmGraph>();
  const vectors = new Map<string, Tensor>();

  async function load(stage: PassStage): Promise<Pick<LoadedStage, "runner" | "run">> {
    if ("layer" in stage) {
      return { runner: kernel, run: (inputs, cache) => [cache.attend(stage.layer, inputs)] };
    }
    if ("matrices" in stage) {
      const tensors = stage.matrices.map((name) => weights.get(name)!);
      const exact = tensors.every((tensor) => tensor.dtype === "BF16") ? "bf16" : "f32";
      const matrices = new Matrices(kernel, tensors, dtype === "q8" ? "q8" : exact);
      return { runner: kernel, run: ([x]) => matrices.multiply(x) };
    }
    for (const name of stage.inputs.filter((name) => weights.has(name))) {
      vectors.set(name, read(weights.get(name)!));
    }
    const key = JSON.stringify(stage.graph);
    if (!graphs.has(key)) graphs.set(key, await openWasmGraph(stage.graph));
    const runner = graphs.get(key)!;
    return { runner, run: (inputs) => runner.run(inputs) };
  }

  function release(): Promise<void> {
    for (const graph of graphs.values()) graph.release();
    kernel.release();
    return Promise.resolve();
  }

  const stages: LoadedStage[] = [];
  try {
    for (const stage of cutIntoStages(graph)) {
      stages.push({ inputs: stage.inputs, outputs: stage.outputs, ...await load(stage) });
    }
  } catch (error) {
    await release();
    throw error;
  }
  const endangered = overwrittenTooSoon(stages);
  const sparePages: number[] = [];
  return {
    newCache: (rows) => new PagedCache(kernel, architecture, rows, sparePages),
    // deno-lint-ignore require-await
    async run({ rows, count, inputs, outputs: wanted }, cache: PagedCache) {
      cache.prepare(rows, count);
      const values = new Map(Object.entries(inputs));
      const valueOf = (name: string) => vectors.get(name) ?? values.get(name)!;
      for (const { inputs, outputs, run } of stages) {
        run(inputs.map(valueOf), cache).forEach((tensor, index) => {
          const name = outputs[index];
          const mustLast = endangered.has(name) || wanted.includes(name);
          values.set(name, mustLast ? { dims: tensor.dims, data: tensor.data.slice() } : tensor);
        });
      }
      cache.length += count;
      return wanted.map((name) => valueOf(name).data as Float32Array);
    },
    release,
  };
}

function read(tensor: StoredTensor): Tensor {
  const data = new Float32Array(lengthOf(tensor));
  tensor.read(data);
  return { dims: tensor.dims, data };
}

/** The values that are still read after the next run of whatever made them. */
function overwrittenTooSoon(stages: LoadedStage[]): Set<string> {
  const lastRead = new Map(stages.flatMap(({ inputs }, index) => inputs.map((name) => [name, index])));
  return new Set(stages.flatMap(({ outputs, runner }, index) => {
    const nextRun = stages.findIndex((stage, later) => later > index && stage.runner === runner);
    return outputs.filter((name) => nextRun >= 0 && nextRun < lastRead.get(name)!);
  }));
}
