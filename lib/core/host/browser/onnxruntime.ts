/**
 * onnxruntime in a browser. Its module finds its .wasm by its own URL, so it cannot be bundled: the site serves
 * ort-wasm-simd-threaded.mjs and .wasm beside the bundle, or in the folder that TOKENWALK_WASM_URL names.
 */
import { variable } from "./environment.ts";

const MODULE = "ort-wasm-simd-threaded.mjs";

export const DEVICES: readonly string[] = ["wasm"];

/** Only Chromium tells, roughly, and not over plain HTTP. WebAssembly's own limit holds in any case. */
export function machineMemory(): number {
  return (Reflect.get(navigator, "deviceMemory") ?? Infinity) * 2 ** 30;
}

export async function startWasm<Module>(): Promise<Module> {
  const folder = variable("TOKENWALK_WASM_URL")?.replace(/\/?$/, "/");
  const url = folder ? new URL(folder + MODULE, location.href) : new URL(`./${MODULE}`, import.meta.url);
  const { default: instantiate } = await import(url.href).catch((cause) => {
    throw new Error(`${url} cannot be loaded. Copy it and its .wasm there from onnxruntime-web/dist.`, {
      cause,
    });
  });
  return instantiate({ numThreads: 1 }).catch((cause: Error) => {
    if (!/memory/i.test(cause.message)) throw cause;
    throw new RangeError("The browser has no memory left for a model. Close other tabs and notebooks.", {
      cause,
    });
  });
}

export function loadNative(): never {
  throw new Error('A browser has no device "cpu". Use "wasm".');
}

export const pathFromRoot = loadNative;
export const openScratch = loadNative;
export const loadWeb = loadNative;
