// Sites and browsers for the tests.
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import process from "node:process";
import { findModels } from "../../../scripts/web/build/models.ts";
import { writePlayground } from "../../../scripts/web/build/site.ts";

const onPath = (name) =>
  process.env.PATH.split(delimiter).map((folder) => join(folder, name)).find(existsSync);

export const CHROMIUM = onPath("chromium");
export const FIREFOX = onPath("firefox-esr") ?? onPath("firefox");
export const needsChromium = { skip: !CHROMIUM && "needs chromium" };

/** The front page with these models, and no lessons. A folder's weights come along if it has any. */
export async function buildPlayground(folder, sources, { weights = true } = {}) {
  await writePlayground(folder, await findModels(sources.map((source) => ({ source, weights }))), true);
}

export { serveSite } from "../../../scripts/web/serve.ts";
