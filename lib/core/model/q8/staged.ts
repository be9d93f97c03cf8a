/** 8 bits in WebAssembly: onnxruntime-web and our own kernel take turns, four times in each layer. */
import type { Graph } from "../onnx.ts";
import type { Session } from "../session.ts";
import { openWasmGraphs } from "../wasm.ts";
import { type Matrix, openMatrices } from "./matrices.ts";
import { cutIntoStages } from "./stages.ts";

export async function openStaged(graph: Graph, threads: number): Promise<Session> {
  const stages = cutIntoStages(graph);
  // One thread, because onnxruntime's others would spin on the processors that the kernel needs.
  const session = await openWasmGraphs(stages.map((stage) => stage.graph), 1);
  const matrices = await openMatrices(threads);

  async function release(): Promise<void> {
    matrices.release();
    await session.release();
  }

  const loaded: Matrix[][] = [];
  try {
    for (const { products } of stages) loaded.push(products.map(({ matrix }) => matrices.add(matrix)));
  } catch (error) {
    await release();
    throw error;
  }
  return {
    allocate: (length) => session.allocate(length),
    free: (data) => session.free(data),
    // deno-lint-ignore require-await
    async run(given, wanted) {
      const values = new Map(Object.entries(given));
      stages.forEach(({ inputs, outputs, products, spent }, index) => {
        const needed = Object.fromEntries(inputs.map((name) => [name, values.get(name)!]));
        session.runGraph(index, needed, outputs).forEach((tensor, i) => values.set(outputs[i], tensor));
        if (products.length) {
          const results = matrices.multiply(values.get(products[0].input)!, loaded[index]);
          results.forEach(({ dims, data }, i) => {
            const { output } = products[i];
            values.set(output, {
              dims,
              data: stages[index + 1].spent.includes(output) ? data : data.slice(),
            });
          });
        }
        for (const name of spent) values.delete(name);
      });
      return wanted.map((name) => values.get(name)!.data as Float32Array);
    },
    release,
  };
}
