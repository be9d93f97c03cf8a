/** Packages that are needed without waiting, but that would slow every start. Each loads on first use. */
import { createRequire } from "node:module";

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
