/** onnxruntime-node, which reads the weights from their files, and reads its inputs in place. */
import { loadNative, openScratch, pathFromRoot, type Scratch } from "../host/onnxruntime.ts";
import type { Architecture } from "./config.ts";
import { cacheApart } from "./decoder.ts";
import { KvCache } from "./kv-cache.ts";
import type { Dtype } from "./memory.ts";
import type { Graph } from "./onnx.ts";
import type { Session } from "./session.ts";

/** How long an idle thread spins: enough to reach the next matrix product. Longer would slow a busy machine. */
export const NATIVE_THREADS = { intra_op: { spin_duration_us: "50" } };

export async function openNative(
  graph: Graph,
  architecture: Architecture,
  dtype: Dtype,
  threads: number,
): Promise<Session> {
  const { Tensor } = await loadNative();
  // Computed weights go through temporary files. If we passed them in memory, all of them would be held twice.
  const scratch = openScratch();
  const session = await start(graph, threads, scratch).finally(scratch.remove);
  return {
    newCache: (rows) =>
      dtype === "q8" ? cacheApart(rows, () => new KvCache(architecture, 1)) : new KvCache(architecture, rows),
    async run({ rows, count, inputs, outputs }, cache: KvCache) {
      const tensors: Record<string, InstanceType<typeof Tensor>> = {};
      for (const [name, { data, dims }] of Object.entries({ ...inputs, ...cache.inputs(rows, count) })) {
        tensors[name] = new Tensor(data instanceof Int32Array ? "int32" : "float32", data, dims);
      }
      const results = await session.run(tensors, ["fresh", ...outputs]);
      cache.append(results.fresh.data as Float32Array, count);
      return outputs.map((name) => results[name].data as Float32Array);
    },
    release: () => session.release(),
  };
}

async function start(graph: Graph, threads: number, scratch: Scratch) {
  const ort = await loadNative();
  let root = "";
  const encoded = await graph.encode((weight, name) => {
    const { path, offset, length } = "compute" in weight ? scratch.write(name, weight.compute()) : weight;
    const place = pathFromRoot(path);
    root = place.root;
    return { dtype: weight.dtype, location: place.location, offset, length };
  });
  return ort.InferenceSession.create(encoded, {
    intraOpNumThreads: threads,
    // This level widens the weights to float32 once, while loading.
    graphOptimizationLevel: "basic",
    logSeverityLevel: 4,
    extra: {
      session: {
        model_external_initializers_file_folder_path: root,
        ...NATIVE_THREADS,
      },
    },
  });
}
