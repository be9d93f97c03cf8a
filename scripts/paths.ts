/** Where the package's own files are. */
import { existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import { basename, dirname, join, sep } from "node:path";
import { fileURLToPath } from "node:url";

/** Whether this is the JavaScript copy in dist/, which an installed package runs. */
export const COMPILED: boolean = import.meta.url.endsWith(".js");

export const ROOT: string = fileURLToPath(new URL(COMPILED ? "../../" : "../", import.meta.url));
export const LIBRARY: string = fileURLToPath(new URL("../lib/mod.ts", import.meta.url));
export const LESSONS: string = join(ROOT, "notebooks");
export const INSTALLED: boolean = ROOT.split(sep).includes("node_modules");

/** The file behind `tokenwalk`, or behind a door such as `tokenwalk/lesson`: the mod.ts in that folder of lib/. */
export function findDoor(specifier: string): string | undefined {
  const [name, folder = ""] = specifier.split(/\/(.*)/);
  const path = join(dirname(LIBRARY), folder, basename(LIBRARY));
  return name === "tokenwalk" && existsSync(path) ? path : undefined;
}

export function readPackage(
  folder: string = ROOT,
): { version: string; dependencies: Record<string, string> } {
  return JSON.parse(readFileSync(join(folder, "package.json"), "utf8"));
}

/** Every file under a folder, sorted, relative to it and with `/` on every platform. */
export function listFiles(folder: string): string[] {
  return readdirSync(folder, { recursive: true, encoding: "utf8" })
    .filter((name) => statSync(join(folder, name), { throwIfNoEntry: false })?.isFile())
    .map((name) => name.replaceAll(sep, "/")).sort();
}
