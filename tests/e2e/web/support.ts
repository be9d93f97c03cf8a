// Sites for the tests.
import { findModels } from "../../../scripts/web/build/models.ts";
import { writePlayground } from "../../../scripts/web/build/site.ts";

/** The front page with these models, and no lessons. A folder's weights come along if it has any. */
export async function buildPlayground(folder, sources, { weights = true } = {}) {
  await writePlayground(folder, await findModels(sources.map((source) => ({ source, weights }))), true);
}

export { serveSite } from "../../../scripts/web/serve.ts";
