/** A browser cannot load a package synchronously, so these are part of the bundle. */
import * as arquero from "arquero";
import stringWidth from "string-width";
import chartSchema from "vega-lite/vega-lite-schema.json" with { type: "json" };

export function loadArquero(): typeof import("arquero") {
  return arquero;
}

export function loadChartSchema(): object {
  return chartSchema;
}

export function loadStringWidth(): (text: string) => number {
  return stringWidth;
}

/** @huggingface/gguf imports Node's file system even in its build for browsers, so no bundler takes it as it is. */
export function loadGgufReader(): never {
  throw new Error(
    "a GGUF file cannot be read in a browser. Use the model's tokenizer.json",
  );
}

/** transformers.js would double every page's bundle. */
export function loadStockTokenizer(): Promise<undefined> {
  return Promise.resolve(undefined);
}

export function loadTransformers(): never {
  throw new Error("An ONNX export cannot be run in a browser. Choose a model that has safetensors.");
}
