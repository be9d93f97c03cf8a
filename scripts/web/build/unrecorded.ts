/** Finds our files in a site that has no record of them, as one built by commit 916f728. */
import { existsSync, readFileSync } from "node:fs";
import { join, posix } from "node:path";
import { isFolder } from "../../../lib/core/host/mod.ts";
import { listFiles } from "../../paths.ts";

export const MODEL_FILE = /^models\/[0-9a-f]{64}\.(bin|gzipped)$/;

const FIXED_NAMES = [
  /^(index\.html|site\.json|\.nojekyll)$/,
  /^app\/(main\.js|worker\.js|style\.css|kernel\.(js|gzipped)|ort-wasm-simd-threaded\.(mjs|wasm))$/,
  /^app\/[\w.-]+-[A-Z2-7]{8}\.js$/, // The chunks that esbuild splits off.
  /^jupyter\/(extensions\/tokenwalk\/remoteEntry\.js|api\/contents\/(solutions\/)?all\.json)$/,
  MODEL_FILE,
];

const JUPYTERLITE = [
  /^jupyter\/build\/.+\.(js|json|css|svg|eot|ttf|woff2?)$/,
  /^jupyter\/((doc|lab)\/(tree|workspaces)\/index\.html|api\/translations\/(all|en)\.json|lab\/favicon\.ico)$/,
  /^jupyter\/(lab\/)?(index\.html|jupyter-lite\.(json|ipynb)|package\.json)$/,
  /^jupyter\/(bootstrap|config-utils|service-worker|rspack\.config(\.\w+)?)\.js$/,
  /^jupyter\/(icon-\d+x\d+\.png|jupyterlite\.schema\.v0\.json|manifest\.webmanifest)$/,
];

export const isJupyterLiteFile = (name: string): boolean => JUPYTERLITE.some((pattern) => pattern.test(name));

/** Undefined if the file is missing or is not JSON. */
export function readJson<T>(path: string): T | undefined {
  try {
    return JSON.parse(readFileSync(path, "utf8"));
  } catch {
    return undefined;
  }
}

/** The notebooks that the build listed for JupyterLite's file browser. */
function listedNotebooks(site: string): string[] {
  return ["", "solutions"].flatMap((folder) => {
    const listing = readJson<{ content?: { path: string }[] }>(
      join(site, "jupyter/api/contents", folder, "all.json"),
    );
    return (listing?.content ?? []).map(({ path }) => posix.join("jupyter/files", path));
  });
}

/** Every page of a lesson has this link, and their index has this heading. */
export const LESSON_PAGE = /<main>\n(<h1>tokenwalk<\/h1>|<nav>.*<a href="index.html">All lessons<\/a>)/;

function pageOf(notebook: string): string {
  return `lessons/${posix.basename(notebook, ".ipynb")}${
    notebook.includes("/solutions/") ? "-solutions" : ""
  }.html`;
}

/** None, if the folder holds no such site. Its build wrote `{}` to site.json first, and the manifest last. */
export function listUnrecorded(site: string): string[] {
  const manifest = readJson<{ format?: number; models?: unknown; variables?: unknown }>(
    join(site, "site.json"),
  );
  const isOurs = manifest?.format === 1
    ? manifest.models && manifest.variables
    : JSON.stringify(manifest) === "{}";
  if (!isOurs || !isFolder(site) || !existsSync(join(site, ".nojekyll"))) return [];
  const notebooks = listedNotebooks(site);
  const pages = ["lessons/index.html", ...notebooks.map(pageOf)];
  const isPage = (name: string) =>
    pages.includes(name) && LESSON_PAGE.test(readFileSync(join(site, name), "utf8"));
  return listFiles(site).filter((name) =>
    FIXED_NAMES.some((pattern) => pattern.test(name)) || isJupyterLiteFile(name) ||
    notebooks.includes(name) ||
    isPage(name)
  );
}
