/** onnxruntime-node, which reads the weights from their files, and reads its inputs in place. */
import { loadNative, openScratch, pathFromRoot, type Scratch } from "../host/onnxruntime.ts";
import type { Graph } from "./onnx.ts";
import type { Session } from "./session.ts";

/** How long an idle thread spins: enough to reach the next matrix product. Longer would slow a busy machine. */
export const NATIVE_THREADS = { intra_op: { spin_duration_us: "50" } };

export async function openNative(graph: Graph, threads: number): Promise<Session> {
  // Computed weights go through temporary files. If we passed them in memory, all of them would be held twice.
  const scratch = openScratch();
  try {
    return await start(graph, threads, scratch);
  } finally {
    scratch.remove();
  }
}

async function start(graph: Graph, threads: number, scratch: Scratch): Promise<Session> {
  const ort = await loadNative();
  let root = "";
  const encoded = await graph.encode((weight, name) => {
    const { path, offset, length } = "compute" in weight ? scratch.write(name, weight.compute()) : weight;
    const place = pathFromRoot(path);
    root = place.root;
    return { dtype: weight.dtype, location: place.location, offset, length };
  });
  const session = await ort.InferenceSession.create(encoded, {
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
  return {
    allocate: (length) => new Float32Array(length),
    free() {},
    async run(inputs, outputs) {
      const tensors: Record<string, InstanceType<typeof ort.Tensor>> = {};
      for (const [name, { data, dims }] of Object.entries(inputs)) {
        tensors[name] = new ort.Tensor(data instanceof Int32Array ? "int32" : "float32", data, dims);
      }
      const results = await session.run(tensors, outputs);
      return outputs.map((name) => results[name].data as Float32Array);
    },
    release: () => session.release(),
  };
}
