/** onnxruntime-node, which reads the weights from their files, and its inputs where they lie in memory. */
import { realpathSync } from "node:fs";
import { parse, relative } from "node:path";
import process from "node:process";
import { isMainThread } from "node:worker_threads";
import type { Graph } from "./onnx.ts";
import type { Session } from "./session.ts";

const NO_TELEMETRY = "ORT_DISABLE_TELEMETRY";
const LIBC: Record<string, string> = { linux: "libc.so.6", darwin: "libSystem.B.dylib" };

/**
 * onnxruntime-node reports each session to Microsoft unless this variable is set when the first one starts.
 * On Bun, and in a worker on Node, `process.env` is a copy that native code never sees.
 */
async function disableTelemetry(): Promise<void> {
  const { bun, deno } = process.versions;
  if (bun && LIBC[process.platform]) {
    const ffi = "bun:ffi"; // Not a literal, which the other runtimes would try to resolve.
    const libc = (await import(ffi)).dlopen(LIBC[process.platform], {
      setenv: { args: ["ptr", "ptr", "i32"] },
    });
    libc.symbols.setenv(...[NO_TELEMETRY, "1"].map((text) => new TextEncoder().encode(`${text}\0`)), 1);
  } else if (!isMainThread && !deno && process.env[NO_TELEMETRY] !== "1") {
    throw new Error(`A worker cannot turn off onnxruntime-node's telemetry. Start with ${NO_TELEMETRY}=1.`);
  }
  process.env[NO_TELEMETRY] = "1";
}

export async function openNative(graph: Graph, threads: number): Promise<Session> {
  await disableTelemetry();
  const ort = (await import("onnxruntime-node")).default;
  // onnxruntime reads only below one folder, and follows no link out of it. The hub's cache is made of links.
  const [first] = graph.weights.values();
  const { root } = parse(realpathSync(first.path));
  const encoded = await graph.encode(({ path, dtype, offset, length }) => (
    { dtype, location: relative(root, realpathSync(path)), offset, length }
  ));
  const session = await ort.InferenceSession.create(encoded, {
    intraOpNumThreads: threads,
    // This level widens the weights to float32 once, while loading.
    graphOptimizationLevel: "basic",
    logSeverityLevel: 4,
    extra: {
      session: {
        model_external_initializers_file_folder_path: root,
        // Long enough to bridge the gap between two products. Spinning for longer starves a busy machine.
        intra_op: { spin_duration_us: "50" },
      },
    },
  });
  return {
    allocate: (length) => new Float32Array(length),
    free() {},
    async run(inputs, outputs) {
      const tensors = Object.entries(inputs).map((
        [name, { data, dims }],
      ) => [name, new ort.Tensor(data instanceof Int32Array ? "int32" : "float32", data, dims)]);
      const results = await session.run(Object.fromEntries(tensors), outputs);
      return outputs.map((name) => results[name].data as Float32Array);
    },
    release: () => session.release(),
  };
}
