/** The parts of a site that run in a browser. docs/commands.md has the folder's layout. */
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { writeAtomic } from "../../../lib/core/host/mod.ts";
import { bundleApp, KERNEL, PLAYGROUND, WEB } from "./bundle.ts";
import { type LocalModel, writeModels } from "./models.ts";

export async function writeFrontPage(site: string, entries: Record<string, string>): Promise<void> {
  await bundleApp(site, entries);
  writeAtomic(join(site, "index.html"), readFileSync(join(WEB, "playground/index.html")));
}

/** The front page alone, which takes a second and needs no Python. */
export async function writePlayground(site: string, models: LocalModel[], offline = false): Promise<void> {
  await writeModels(site, models, offline);
  await writeFrontPage(site, PLAYGROUND);
}

/** The front page, and the kernel's worker. */
export async function writeApp(site: string): Promise<void> {
  await writeFrontPage(site, { ...PLAYGROUND, ...KERNEL });
  await (await import("./kernel.ts")).writeKernelFiles(site);
}
