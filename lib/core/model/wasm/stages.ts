/** Splits a graph at the operators that our kernel runs, so that onnxruntime-web can run the parts between them. */
import type { onnx } from "onnx-proto";
import { Graph } from "../onnx.ts";

/** A matrix product. Its inputs are the tokens and the matrix. */
export const OWN_PRODUCT = "KernelMatMul";
/** Attention over the cache. Its inputs are the new tokens' queries, keys and values. */
export const OWN_ATTENTION = "KernelAttention";

/** Something to run, with the names of the values that it reads and makes. */
export type PassStage =
  & { inputs: string[]; outputs: string[] }
  & ({ graph: Graph } | { matrices: string[] } | { layer: number });

const isOwn = ({ opType }: onnx.INodeProto) => opType === OWN_PRODUCT || opType === OWN_ATTENTION;

/** The stages in their order. Products that have the same input are one stage. */
export function cutIntoStages(whole: Graph): PassStage[] {
  // In each round, onnxruntime runs all that it can, and then the kernel does.
  const rounds: onnx.INodeProto[][] = [];
  const readyAt = new Map<string, number>();
  const readers = new Map<string, onnx.INodeProto[]>();
  for (const node of whole.nodes) {
    const round = Math.max(...node.input!.map((value) => readyAt.get(value) ?? 0));
    (rounds[round] ??= []).push(node);
    readyAt.set(node.output![0], isOwn(node) ? round + 1 : round);
    for (const value of node.input!) readers.set(value, [...readers.get(value) ?? [], node]);
  }

  const stages: PassStage[] = [];
  let layer = 0;
  for (const round of rounds) {
    const [own, others] = [round.filter(isOwn), round.filter((node) => !isOwn(node))];
    const isReadOutside = (value: string) =>
      whole.outputs.some(({ name }) => name === value) ||
      readers.get(value)!.some((node) => !others.includes(node));
    if (others.length) stages.push(graphStage(whole, others, isReadOutside));
    if (own.length === 0) continue;
    const [inputs, outputs] = [own[0].input!, own.map((node) => node.output![0])];
    if (own[0].opType === OWN_ATTENTION) stages.push({ inputs, outputs, layer: layer++ });
    else stages.push({ inputs: [inputs[0]], outputs, matrices: own.map((node) => node.input![1]) });
  }
  return stages;
}

/** Values are numbered anew, and weights become inputs. So all layers get equal graphs, and can share sessions. */
function graphStage(
  whole: Graph,
  nodes: onnx.INodeProto[],
  isReadOutside: (value: string) => boolean,
): PassStage {
  const stage = { graph: new Graph(), inputs: [] as string[], outputs: [] as string[] };
  const names = new Map<string, string>();
  const rename = (value: string) => names.set(value, `v${names.size}`).get(value)!;

  function supply(value: string): string {
    if (names.has(value)) return names.get(value)!;
    const name = rename(value);
    const constant = whole.constants.find(({ name }) => name === value);
    if (constant) stage.graph.constants.push({ ...constant, name });
    else {
      stage.graph.input(
        name,
        whole.inputs.find(({ name }) => name === value)?.type?.tensorType?.elemType ?? undefined,
      );
      stage.inputs.push(value);
    }
    return name;
  }

  for (const node of nodes) {
    const [value] = node.output!;
    stage.graph.nodes.push({ ...node, input: node.input!.map(supply), output: [rename(value)] });
    if (!isReadOutside(value)) continue;
    stage.graph.expose(names.get(value)!);
    stage.outputs.push(value);
  }
  return stage;
}
