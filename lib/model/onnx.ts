/** Writes an ONNX graph one operator at a time. A value is known by its name. */
import type { onnx } from "onnx-proto";

const OPSETS = [{ domain: "", version: 23 }, { domain: "com.microsoft", version: 1 }];

/** ONNX's codes for element types. */
export const ELEMENT = { float32: 1, int32: 6, int64: 7 };
const ATTRIBUTE = { float: 1, int: 2 };
const EXTERNAL = 1;

type Attributes = Record<string, number | { float: number }>;

export class Graph {
  readonly #nodes: onnx.INodeProto[] = [];
  readonly #constants: onnx.ITensorProto[] = [];
  readonly #inputs: onnx.IValueInfoProto[] = [];
  readonly #outputs: onnx.IValueInfoProto[] = [];
  #names = 0;

  input(name: string, elemType = ELEMENT.float32): string {
    this.#inputs.push({ name, type: { tensorType: { elemType } } });
    return name;
  }

  output(name: string, value: string): void {
    this.#nodes.push({ opType: "Identity", input: [value], output: [name] });
    this.#outputs.push({ name, type: { tensorType: { elemType: ELEMENT.float32 } } });
  }

  /** A constant whose numbers the runtime asks for, by this name, while it loads the graph. */
  external(name: string, dims: number[]): string {
    const externalData = [{ key: "location", value: name }];
    this.#constants.push({ name, dims, dataType: ELEMENT.float32, dataLocation: EXTERNAL, externalData });
    return name;
  }

  integers(int64Data: number[]): string {
    const name = this.#name();
    this.#constants.push({ name, dims: [int64Data.length], dataType: ELEMENT.int64, int64Data });
    return name;
  }

  /** Adds an operator with `count` results. One of onnxruntime's own is written "com.microsoft:Name". */
  ops(count: number, type: string, input: string[], attributes: Attributes = {}): string[] {
    const [opType, domain] = type.split(":").reverse();
    const output = Array.from({ length: count }, () => this.#name());
    const attribute = Object.entries(attributes).map(([name, value]) =>
      typeof value === "number"
        ? { name, type: ATTRIBUTE.int, i: value }
        : { name, type: ATTRIBUTE.float, f: value.float }
    );
    this.#nodes.push({ opType, domain, input, output, attribute });
    return output;
  }

  op(type: string, input: string[], attributes?: Attributes): string {
    return this.ops(1, type, input, attributes)[0];
  }

  async encode(): Promise<Uint8Array> {
    const { ModelProto } = (await import("onnx-proto")).default.onnx;
    const graph = {
      name: "decoder",
      node: this.#nodes,
      initializer: this.#constants,
      input: this.#inputs,
      output: this.#outputs,
    };
    return ModelProto.encode({ irVersion: 10, opsetImport: OPSETS, graph }).finish();
  }

  #name(): string {
    return `v${this.#names++}`;
  }
}
