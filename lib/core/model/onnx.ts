/** Writes an ONNX graph one operator at a time. A value is known by its name. */
import type { onnx } from "onnx-proto";
import type { StoredTensor } from "./safetensors.ts";

const OPSETS = [{ domain: "", version: 23 }, { domain: "com.microsoft", version: 1 }];

/** ONNX's codes for element types. */
export const ELEMENT = { F32: 1, U8: 2, I32: 6, I64: 7, F16: 10, BF16: 16 };
const ATTRIBUTE = { float: 1, int: 2 };
const EXTERNAL = 1;

type Attributes = Record<string, number | { float: number }>;

/** A weight that is computed, not read from a file. Only onnxruntime-node uses these. */
export interface ComputedTensor {
  dtype: "U8" | "F32";
  dims: number[];
  compute(): ArrayBufferView;
}

export type Weight = StoredTensor | ComputedTensor;

export const lengthOf = ({ dims }: { dims: number[] }): number => dims.reduce((a, b) => a * b, 1);

/** Where onnxruntime is to look for a weight, and the type that it will find there. */
type WeightLocation = Pick<Weight, "dtype"> & { location: string; offset?: number; length?: number };

export class Graph {
  /** The weights by name. They are not part of the encoded graph. */
  readonly weights = new Map<string, Weight>();
  readonly nodes: onnx.INodeProto[] = [];
  readonly constants: onnx.ITensorProto[] = [];
  readonly inputs: onnx.IValueInfoProto[] = [];
  readonly outputs: onnx.IValueInfoProto[] = [];
  #names = 0;

  input(name: string, elemType = ELEMENT.F32): string {
    this.inputs.push({ name, type: { tensorType: { elemType } } });
    return name;
  }

  output(name: string, value: string): void {
    this.nodes.push({ opType: "Identity", input: [value], output: [name] });
    this.expose(name);
  }

  /** Makes a value an output, under its own name. */
  expose(name: string): string {
    this.outputs.push({ name, type: { tensorType: { elemType: ELEMENT.F32 } } });
    return name;
  }

  /** A large constant. A stored one becomes float32. */
  weight(tensor: Weight): string {
    const name = this.#name();
    this.weights.set(name, tensor);
    return name;
  }

  integers(int64Data: number[]): string {
    const name = this.#name();
    this.constants.push({ name, dims: [int64Data.length], dataType: ELEMENT.I64, int64Data });
    return name;
  }

  /** Adds an operator. One of onnxruntime's own is written "com.microsoft:Name". */
  op(type: string, input: string[], attributes: Attributes = {}): string {
    const [opType, domain] = type.split(":").reverse();
    const output = this.#name();
    const attribute = Object.entries(attributes).map(([name, value]) =>
      typeof value === "number"
        ? { name, type: ATTRIBUTE.int, i: value }
        : { name, type: ATTRIBUTE.float, f: value.float }
    );
    this.nodes.push({ opType, domain, input, output: [output], attribute });
    return output;
  }

  /** Only a graph with weights needs `locate`. */
  async encode(locate?: (tensor: Weight, name: string) => WeightLocation): Promise<Uint8Array> {
    const { ModelProto } = (await import("onnx-proto")).default.onnx;
    const node = [...this.nodes];
    const initializer = [...this.constants];
    for (const [name, tensor] of this.weights) {
      const { dtype, ...place } = locate!(tensor, name);
      const source = dtype === "F32" || dtype === "U8" ? name : `${name}.${dtype}`;
      initializer.push({
        name: source,
        dims: tensor.dims,
        dataType: ELEMENT[dtype],
        dataLocation: EXTERNAL,
        externalData: Object.entries(place).map(([key, value]) => ({ key, value: String(value) })),
      });
      const attribute = [{ name: "to", type: ATTRIBUTE.int, i: ELEMENT.F32 }];
      if (source !== name) node.unshift({ opType: "Cast", input: [source], output: [name], attribute });
    }
    const graph = { name: "decoder", node, initializer, input: this.inputs, output: this.outputs };
    return ModelProto.encode({ irVersion: 10, opsetImport: OPSETS, graph }).finish();
  }

  #name(): string {
    return `v${this.#names++}`;
  }
}
