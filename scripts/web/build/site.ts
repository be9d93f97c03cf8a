/** The parts of a site that run in a browser. docs/site.md has the folder's layout. */
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { writeAtomic } from "../../../lib/host/disk.ts";
import { bundleApp, PLAYGROUND, WEB } from "./bundle.ts";
import { type LocalModel, writeModels } from "./models.ts";

/** The front page alone, which takes a second and needs no Python. */
export async function writePlayground(site: string, models: LocalModel[], offline = false): Promise<void> {
  await writeModels(site, models, offline);
  await bundleApp(site, PLAYGROUND);
  writeAtomic(join(site, "index.html"), readFileSync(join(WEB, "playground/index.html")));
}
