/** Packages that would slow every start. Each is loaded on first use, most of them synchronously. */
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import type { Xgrammar } from "./xgrammar.ts";

const require = createRequire(import.meta.url);

export function loadArquero(): typeof import("arquero") {
  return require("arquero");
}

export function loadChartSchema(): object {
  return require("vega-lite/vega-lite-schema.json");
}

export function loadStringWidth(): (text: string) => number {
  return require("string-width").default;
}

/** As much of @huggingface/gguf as we use. Its own types would slow every start of the kernel. */
export type GgufReader = (
  uri: string,
  options: { fetch: typeof fetch },
) => Promise<{ metadata: Record<string, unknown>; tensorInfoByteRange: [number, number] }>;

export function loadGgufReader(): GgufReader {
  return require("@huggingface/gguf").gguf;
}

/** As much of transformers.js's tokenizer as a lesson uses. */
export interface StockTokenizer {
  apply_chat_template(messages: object[], options?: object): unknown;
  encode(text: string, options?: object): number[];
}

type StockTokenizerClass = new (json: object, config: object) => StockTokenizer;

export interface StockTensor {
  type: string;
  dims: number[];
  data: Float32Array | Uint16Array | BigInt64Array;
}

/** As much of transformers.js as we use. */
interface Transformers {
  PreTrainedTokenizer: StockTokenizerClass;
  Tensor: new (type: string, data: StockTensor["data"], dims: number[]) => StockTensor;
  DynamicCache: new (entries: Record<string, StockTensor>) => object;
  PretrainedConfig: new (json: object) => object;
  LlamaForCausalLM: new (config: object, sessions: object, configs: object) => {
    forward(inputs: object): Promise<Record<string, StockTensor>>;
  };
}

export function loadTransformers(): Promise<Transformers> {
  return import(import.meta.resolve("@huggingface/transformers"));
}

export async function loadStockTokenizer(): Promise<StockTokenizerClass | undefined> {
  return (await loadTransformers()).PreTrainedTokenizer;
}

/**
 * A new instance of xgrammar, which prints through `log`. Its file is a script that is marked as a module, so neither
 * `import` nor `require` runs it on every runtime. It holds its WebAssembly, and is run here as a page would run it.
 */
export function loadXgrammar(log: (line: string) => void): Promise<Xgrammar> {
  const source = readFileSync(require.resolve("@mlc-ai/web-xgrammar"), "utf8");
  const exports = {};
  const run = new Function("exports", "module", "location", "console", "process", source);
  run(exports, {}, { href: "" }, { log, warn: log, error: log });
  return Promise.resolve(exports as Xgrammar);
}
