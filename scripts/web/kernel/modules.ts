/** What a cell may import. Each is fetched when a cell first asks for it. */
import { createTslabModule } from "../../kernel/cells/display.ts";
import { publish } from "./output.ts";

export const PACKAGES: Record<string, () => Promise<object>> = {
  "arquero": () => import("arquero"),
  "vega": () => import("vega"),
  "vega-lite": () => import("vega-lite"),
  "@huggingface/jinja": () => import("@huggingface/jinja"),
  "@huggingface/tokenizers": () => import("@huggingface/tokenizers"),
  "@huggingface/transformers": () => import("@huggingface/transformers"),
  "@jax-js/jax": () => import("@jax-js/jax"),
  "tslab": () => Promise.resolve(createTslabModule(publish, "")),
};

const ENTRY_POINTS: Record<string, () => Promise<object>> = {
  "tokenwalk": () => import("../../../lib/mod.ts"),
  "tokenwalk/dataset": () => import("../../../lib/tools/dataset.ts"),
  "tokenwalk/lesson": () => import("../../../lib/lesson/mod.ts"),
  "tokenwalk/serving": () => import("../../../lib/tools/serving.ts"),
};

/** Imports a module for a cell. `replacements` override an entry point's exports of the same name. */
export async function importModule(
  specifier: string,
  entryPoints: string[],
  replacements: object,
): Promise<object> {
  if (Object.hasOwn(PACKAGES, specifier)) return await PACKAGES[specifier]();
  if (!entryPoints.includes(specifier)) {
    throw new Error(
      `A notebook in a browser cannot import "${specifier}". ` +
        `It has ${[...entryPoints, ...Object.keys(PACKAGES)].join(", ")}.`,
    );
  }
  const entryPoint = await ENTRY_POINTS[specifier]();
  return {
    ...entryPoint,
    ...Object.fromEntries(Object.entries(replacements).filter(([name]) => name in entryPoint)),
  };
}
