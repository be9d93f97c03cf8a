/** Splits a graph at its 8-bit matrix products, so that onnxruntime-web can run the parts between them. */
import { Graph } from "../onnx.ts";
import type { StoredTensor } from "../safetensors.ts";

/** The operator that stands for a product. Its inputs are the tokens and the matrix. */
export const OWN_PRODUCT = "Q8MatMul";

/** A part of the graph, then the products that read its result. */
export interface GraphStage {
  graph: Graph;
  inputs: string[];
  outputs: string[];
  /** All of these products have the same input. */
  products: { input: string; matrix: StoredTensor; output: string }[];
  /** The values that no later stage reads. */
  spent: string[];
}

export function cutIntoStages(whole: Graph): GraphStage[] {
  const stages: GraphStage[] = [];
  /** The first stage that can read each value. */
  const readyAt = new Map<string, number>();
  const madeBy = new Map<string, GraphStage>();
  const constants = new Map(whole.constants.map((constant) => [constant.name, constant]));
  const types = new Map(whole.inputs.map(({ name, type }) => [name, type!.tensorType!.elemType!]));

  function handOn(value: string): void {
    const maker = madeBy.get(value);
    if (maker && !maker.outputs.includes(value)) maker.outputs.push(maker.graph.expose(value));
  }

  function supply(stage: GraphStage, value: string): void {
    if (whole.weights.has(value)) stage.graph.weights.set(value, whole.weights.get(value)!);
    else if (constants.has(value)) stage.graph.constants.push(constants.get(value)!);
    else if (madeBy.get(value) !== stage && !stage.inputs.includes(value)) {
      stage.inputs.push(stage.graph.input(value, types.get(value)));
      handOn(value);
    }
  }

  for (const node of whole.nodes) {
    const inputs = node.input!;
    const [output] = node.output!;
    const index = Math.max(...inputs.map((value) => readyAt.get(value) ?? 0));
    const stage = stages[index] ??= { graph: new Graph(), inputs: [], outputs: [], products: [], spent: [] };
    if (node.opType === OWN_PRODUCT) {
      const [input, matrix] = inputs;
      handOn(input);
      stage.products.push({ input, matrix: whole.weights.get(matrix) as StoredTensor, output });
      readyAt.set(output, index + 1);
    } else {
      for (const value of inputs) supply(stage, value);
      stage.graph.nodes.push(node);
      madeBy.set(output, stage);
      readyAt.set(output, index);
    }
  }
  const kept = new Set(whole.outputs.map(({ name }) => name!));
  kept.forEach(handOn);
  for (const stage of [...stages].reverse()) {
    stage.spent = [...stage.inputs, ...stage.outputs].filter((value) => !kept.has(value));
    for (const value of stage.spent) kept.add(value);
  }
  return stages;
}
