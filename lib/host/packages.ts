/** Packages that views need without waiting, but that would slow every start. Each loads on first use. */
import { createRequire } from "node:module";

const require = createRequire(import.meta.url);

export function loadArquero(): typeof import("arquero") {
  return require("arquero");
}

export function loadStringWidth(): (text: string) => number {
  return require("string-width").default;
}
