/**
 * onnxruntime in a browser. Its module starts threads from its own URL, so it cannot be bundled: the site serves
 * ort-wasm-simd-threaded.mjs and .wasm beside the bundle, or in the folder that TOKENWALK_WASM_URL names.
 */
import { variable } from "./environment.ts";

const MODULE = "ort-wasm-simd-threaded.mjs";

export const DEVICES: readonly string[] = ["wasm"];

/** A page is not told. WebAssembly's own limit still holds. */
export function machineMemory(): number {
  return Infinity;
}

export async function startWasm<Module>(wanted: number): Promise<{ module: Module; threads: number }> {
  const folder = variable("TOKENWALK_WASM_URL")?.replace(/\/?$/, "/");
  const url = folder ? new URL(folder + MODULE, location.href) : new URL(`./${MODULE}`, import.meta.url);
  const { default: instantiate } = await import(url.href).catch((cause) => {
    throw new Error(`${url} cannot be loaded. Copy it and its .wasm there from onnxruntime-web/dist.`, {
      cause,
    });
  });
  // Only a page that is isolated from other origins may share memory with a worker.
  const threads = Reflect.get(globalThis, "crossOriginIsolated") ? wanted : 1;
  return { module: await instantiate({ numThreads: threads }), threads };
}

export function loadNative(): never {
  throw new Error('A browser has no device "cpu". Use "wasm".');
}

export const pathFromRoot = loadNative;
export const openScratch = loadNative;
