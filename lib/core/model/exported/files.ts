/** Finds and downloads a model's ONNX export, under the names that transformers.js uses. */
import type { onnx } from "onnx-proto";
import type { ModelFile } from "../../hub/file.ts";
import type { ModelFiles } from "../../hub/open.ts";
import { quote } from "../../host/options.ts";

/** Each dtype's file is `model`, then this, then `.onnx`. */
export const SUFFIXES = {
  fp32: "",
  q8: "_quantized",
  fp16: "_fp16",
  int8: "_int8",
  uint8: "_uint8",
  q4: "_q4",
  q4f16: "_q4f16",
  bnb4: "_bnb4",
  q2: "_q2",
  q2f16: "_q2f16",
  q1: "_q1",
  q1f16: "_q1f16",
} as const;

/** The dtypes in which an ONNX export may be published. */
export type OnnxDtype = keyof typeof SUFFIXES;

export interface Export {
  graph: ModelFile;
  /** The files that hold its weights, by the graph's names for them. */
  data: Record<string, ModelFile>;
  /** The graph and its weight files, by their paths in the model. */
  files: Record<string, ModelFile>;
  operators: Set<string>;
}

const fileOf = (dtype: OnnxDtype) => `model${SUFFIXES[dtype]}.onnx`;

/** Whether this may be a network that continues a text. Encoders have exports too, and some even give logits. */
export function continuesText({ architectures, is_encoder_decoder }: Record<string, unknown>): boolean {
  const names = [architectures ?? []].flat();
  return !is_encoder_decoder && names.every((name) => /CausalLM|LMHead|Generation/.test(String(name)));
}

/** onnx-community keeps the export in onnx/, and optimum-cli leaves it beside config.json. */
export async function fetchExport(origin: ModelFiles, dtype: OnnxDtype): Promise<Export | undefined> {
  for (const folder of ["onnx/", ""]) {
    const graph = await origin.find(folder + fileOf(dtype));
    if (!graph) continue;
    const { locations, operators } = await outline(graph);
    const found: Export = { graph, data: {}, files: { [folder + fileOf(dtype)]: graph }, operators };
    for (const location of locations) {
      found.data[location] = found.files[folder + location] = await origin.get(folder + location);
    }
    return found;
  }
}

/** What to do about a model that has no export in this dtype. */
export async function howToExport(origin: ModelFiles, dtype: OnnxDtype): Promise<string> {
  const names = await origin.list("onnx");
  const others = (Object.keys(SUFFIXES) as OnnxDtype[]).filter((other) => names.includes(fileOf(other)));
  if (others.length > 0) {
    const choices = others.map(quote).join(" or ");
    return `It has ONNX exports, but no onnx/${fileOf(dtype)}. To run one, use dtype: ${choices}.`;
  }
  if (names.some((name) => name.endsWith(".onnx"))) {
    return `Its ONNX export is not one onnx/${fileOf(dtype)}. Exports in several graphs, as of models that ` +
      "also read images, cannot be run. Look for an export of the text model alone.";
  }
  const plain = dtype === "fp32" ? "" : ' with dtype: "fp32"';
  return `Or run it from an ONNX export (onnx/${fileOf(dtype)}): look for one at ` +
    "huggingface.co/onnx-community, or `pip install optimum-onnx`, run " +
    `\`optimum-cli export onnx --model ${quote(origin.source)} --task text-generation-with-past FOLDER\`, ` +
    `and load FOLDER${plain}.`;
}

interface Outline {
  stamp: string;
  locations: Set<string>;
  operators: Set<string>;
}

/** A graph may hold 2 GB of weights, so it is not read again for as long as it stays the same. */
const outlines = new Map<string, Outline>();

/** Only the graph knows for sure which files it needs: config.json's `use_external_data_format` is optional. */
async function outline(file: ModelFile): Promise<Outline> {
  const stamp = file.stamp();
  if (outlines.get(file.name)?.stamp !== stamp) {
    const { graph } = await readGraph(file);
    const locations = new Set(locationsIn(graph!).map(({ value }) => value!));
    const operators = new Set(graph!.node!.map(({ opType }) => opType!));
    outlines.set(file.name, { stamp, locations, operators });
  }
  return outlines.get(file.name)!;
}

/** The graph's bytes, with each file of weights named as `relocate` says. */
export async function relocated(file: ModelFile, relocate: (name: string) => string): Promise<Uint8Array> {
  const { ModelProto } = (await import("onnx-proto")).default.onnx;
  const model = await readGraph(file);
  for (const entry of locationsIn(model.graph!)) entry.value = relocate(entry.value!);
  return ModelProto.encode(model).finish();
}

async function readGraph(file: ModelFile): Promise<onnx.IModelProto> {
  const { ModelProto } = (await import("onnx-proto")).default.onnx;
  const bytes = file.bytes();
  try {
    const model = ModelProto.decode(bytes);
    if (!model.graph) throw new Error("it has no graph");
    return model;
  } catch (cause) {
    throw new Error(
      `${file.name} is not a whole ONNX file. Delete it and download it again, or in a clone run \`git lfs pull\`.`,
      { cause },
    );
  }
}

/** The entries that name another file, in a graph and in the graphs inside it. */
function locationsIn(graph: onnx.IGraphProto): onnx.IStringStringEntryProto[] {
  const attributes = graph.node!.flatMap((node) => node.attribute!);
  const tensors = [...graph.initializer!, ...attributes.flatMap(({ t }) => t ?? [])];
  const entries = tensors.flatMap((tensor) => tensor.externalData!).filter(({ key }) => key === "location");
  return [...entries, ...attributes.flatMap(({ g }) => g ? locationsIn(g) : [])];
}
