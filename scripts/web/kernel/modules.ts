/** What a cell may import. Each is fetched when a cell first asks for it. */

export const MODULES: Record<string, () => Promise<object>> = {
  "tokenwalk": () => import("../../../lib/mod.ts"),
  "tokenwalk/dataset": () => import("../../../lib/dataset/mod.ts"),
  "tokenwalk/lesson": () => import("../../../lib/lesson/mod.ts"),
  "arquero": () => import("arquero"),
  "vega": () => import("vega"),
  "vega-lite": () => import("vega-lite"),
  "@huggingface/jinja": () => import("@huggingface/jinja"),
  "@huggingface/tokenizers": () => import("@huggingface/tokenizers"),
  "@huggingface/transformers": () => import("@huggingface/transformers"),
};

/** A door's exports give way to those of the same name in `replacements`. */
export async function importModule(specifier: string, replacements: object): Promise<object> {
  if (!Object.hasOwn(MODULES, specifier)) {
    throw new Error(
      `A notebook in a browser cannot import "${specifier}". It has ${Object.keys(MODULES).join(", ")}. ` +
        "For anything else, download the notebook and open it with `tokenwalk lab`.",
    );
  }
  const module = await MODULES[specifier]();
  if (!specifier.startsWith("tokenwalk")) return module;
  return {
    ...module,
    ...Object.fromEntries(Object.entries(replacements).filter(([name]) => name in module)),
  };
}
