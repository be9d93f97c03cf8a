/** Where the package's own files are. */
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

/** Whether this is the JavaScript copy in dist/, which an installed package runs. */
export const COMPILED: boolean = import.meta.url.endsWith(".js");

export const ROOT: string = fileURLToPath(new URL(COMPILED ? "../../" : "../", import.meta.url));
export const LIBRARY: string = fileURLToPath(new URL("../lib/mod.ts", import.meta.url));
export const LESSONS: string = join(ROOT, "notebooks");

export function readPackage(
  folder: string = ROOT,
): { version: string; dependencies: Record<string, string> } {
  return JSON.parse(readFileSync(join(folder, "package.json"), "utf8"));
}
