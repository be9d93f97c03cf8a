/** onnxruntime in a browser. Its module also has code for Node, so it is loaded from a file of its own. */
import { assetUrl } from "./assets.ts";

export const DEVICES: readonly string[] = ["wasm"];

/** Only Chromium tells, roughly, and not over plain HTTP. WebAssembly's own limit holds in any case. */
export function machineMemory(): number {
  return (Reflect.get(navigator, "deviceMemory") ?? Infinity) * 2 ** 30;
}

export async function startWasm<Module>(): Promise<Module> {
  const url = assetUrl("ort-wasm-simd-threaded.mjs");
  const { default: instantiate } = await import(/* @vite-ignore */ url).catch((cause) => {
    throw new Error(`${url} cannot be loaded. Copy it and its .wasm there from onnxruntime-web/dist.`, {
      cause,
    });
  });
  const locateFile = () => assetUrl("ort-wasm-simd-threaded.wasm");
  return instantiate({ numThreads: 1, locateFile }).catch((cause: Error) => {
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
