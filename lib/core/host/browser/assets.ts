/** The files that cannot be part of a bundle, and where a page finds them. */
import { variable } from "./environment.ts";

/**
 * Vite copies the file that such a `new URL` names, and puts the copy's address in its place. It needs a literal for
 * that, so each `source` is written twice. esbuild leaves the expression as it is.
 *
 * Keep each `as string`. Without it, the dependency optimiser of Vite 8 takes the package's name for a relative path.
 */
const ASSETS = {
  "ort-wasm-simd-threaded.mjs": () => ({
    source: "onnxruntime-web/ort-wasm-simd-threaded.mjs",
    url: new URL("onnxruntime-web/ort-wasm-simd-threaded.mjs" as string, import.meta.url),
  }),
  "ort-wasm-simd-threaded.wasm": () => ({
    source: "onnxruntime-web/ort-wasm-simd-threaded.wasm",
    url: new URL("onnxruntime-web/ort-wasm-simd-threaded.wasm" as string, import.meta.url),
  }),
  "xgrammar.js": () => ({
    source: "@mlc-ai/web-xgrammar/lib/index.js",
    url: new URL("@mlc-ai/web-xgrammar/lib/index.js" as string, import.meta.url),
  }),
};

/** In the folder that TOKENWALK_WASM_URL names, or else where the bundler copied it, or else beside the bundle. */
export function assetUrl(name: keyof typeof ASSETS): string {
  const folder = variable("TOKENWALK_WASM_URL")?.replace(/\/?$/, "/");
  if (folder) return new URL(folder + name, location.href).href;
  const { source, url } = ASSETS[name]();
  const isCopied = url.href !== new URL(source, import.meta.url).href;
  return isCopied ? url.href : new URL(name, import.meta.url).href;
}
