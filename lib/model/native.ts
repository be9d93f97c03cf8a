/** onnxruntime-node, which reads its inputs where they lie in JavaScript's memory. */
import process from "node:process";
import { isMainThread } from "node:worker_threads";
import { type Backend, lengthOf, type Tensor } from "./session.ts";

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

export const native: Backend = {
  // As constants they would all be in memory twice while loading.
  feedsWeights: true,
  async open(graph, weights, threads) {
    await disableTelemetry();
    const ort = (await import("onnxruntime-node")).default;
    const session = await ort.InferenceSession.create(graph, {
      intraOpNumThreads: threads,
      graphOptimizationLevel: "disabled",
      logSeverityLevel: 4,
    });
    const wrap = (tensors: [string, Tensor][]) =>
      Object.fromEntries(tensors.map(([name, { data, dims }]) => [
        name,
        new ort.Tensor(data instanceof Int32Array ? "int32" : "float32", data, dims),
      ]));
    let fixed = wrap(weights.map((weight) => {
      const data = new Float32Array(lengthOf(weight));
      weight.read(data);
      return [weight.name, { dims: weight.dims, data }];
    }));
    return {
      allocate: (length) => new Float32Array(length),
      free() {},
      async run(inputs, outputs) {
        const results = await session.run({ ...fixed, ...wrap(Object.entries(inputs)) }, outputs);
        return outputs.map((name) => results[name].data as Float32Array);
      },
      release() {
        fixed = {};
        return session.release();
      },
    };
  },
};
