/** A browser cannot load a package synchronously, so these are part of the bundle. */
import * as arquero from "arquero";
import stringWidth from "string-width";
import chartSchema from "vega-lite/vega-lite-schema.json" with { type: "json" };
import type { Xgrammar } from "../xgrammar.ts";
import { assetUrl } from "./assets.ts";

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

let instances = 0;

/** No bundler takes xgrammar as it is, so it is loaded from a file of its own. It sets a global variable. */
export async function loadXgrammar(): Promise<Xgrammar> {
  const url = assetUrl("xgrammar.js");
  await import(/* @vite-ignore */ `${url}#${instances++}`).catch((cause) => {
    throw new Error(`${url} cannot be loaded. Copy @mlc-ai/web-xgrammar/lib/index.js there`, { cause });
  });
  return Reflect.get(globalThis, "xgrammar");
}
