/**
 * `deno task entries`: writes scripts/entries/, which an installed package's imports load on Deno and Node.
 *
 * After an install from git, dist/ is made on first use. `export *` would need it before any code has run,
 * so each entry has to spell out its entry point's names.
 */
import { writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { pathToFileURL } from "node:url";
import { ENTRY_SOURCES, ROOT } from "../paths.ts";

export const entryPath = (specifier: string): string =>
  join(ROOT, "scripts/entries", `${basename(specifier)}.js`);

export async function entryText(source: string): Promise<string> {
  const names = Object.keys(await import(pathToFileURL(join(ROOT, source)).href));
  const compiled = source.replace("./", "../../dist/").replace(/ts$/, "js");
  return `// Written by \`deno task entries\` from ${source.slice(2)}. Do not edit.
import { build } from "../build.js";

build();

export const {
${names.map((name) => `  ${name},`).join("\n")}
} = await import(new URL("${compiled}", import.meta.url).href);
`;
}

if (import.meta.main) {
  for (const [specifier, source] of ENTRY_SOURCES) {
    writeFileSync(entryPath(specifier), await entryText(source));
  }
}
