/** onnxruntime-node, which reads its inputs where they lie in JavaScript's memory. */
import process from "node:process";
import { type Backend, lengthOf, type Tensor } from "./session.ts";

export const native: Backend = {
  // As constants they would all be in memory twice while loading.
  feedsWeights: true,
  async open(graph, weights, threads) {
    process.env.ORT_DISABLE_TELEMETRY = "1";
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
