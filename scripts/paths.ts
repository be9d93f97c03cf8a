/** Where the package's own files are. */
import { readdirSync, readFileSync, statSync } from "node:fs";
import { join, sep } from "node:path";
import { fileURLToPath } from "node:url";

/** Whether this is the JavaScript copy in dist/, which an installed package runs. */
export const COMPILED: boolean = import.meta.url.endsWith(".js");

export const ROOT: string = fileURLToPath(new URL(COMPILED ? "../../" : "../", import.meta.url));
export const LESSONS: string = join(ROOT, "notebooks");
export const INSTALLED: boolean = ROOT.split(sep).includes("node_modules");

/** The four import names, each with its source file, as the `exports` of package.json list them. */
export const ENTRY_SOURCES: ReadonlyMap<string, string> = new Map(
  Object.entries(readPackage().exports).flatMap(([path, { bun }]) =>
    bun ? [[`tokenwalk${path.slice(1)}`, bun]] : []
  ),
);

/** The file that runs for an import name such as `tokenwalk/lesson`: its source, or the compiled copy of that. */
export function findEntryPoint(specifier: string): string | undefined {
  const source = ENTRY_SOURCES.get(specifier);
  if (!source) return undefined;
  return COMPILED ? join(ROOT, "dist", source.replace(/ts$/, "js")) : join(ROOT, source);
}

export function readPackage(
  folder: string = ROOT,
): { version: string; dependencies: Record<string, string>; exports: Record<string, { bun?: string }> } {
  return JSON.parse(readFileSync(join(folder, "package.json"), "utf8"));
}

/** Every file under a folder, sorted, relative to it and with `/` on every platform. */
export function listFiles(folder: string): string[] {
  return readdirSync(folder, { recursive: true, encoding: "utf8" })
    .filter((name) => statSync(join(folder, name), { throwIfNoEntry: false })?.isFile())
    .map((name) => name.replaceAll(sep, "/")).sort();
}
