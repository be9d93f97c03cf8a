/** What a cell may import. Each is fetched when a cell first asks for it. */

export const PACKAGES: Record<string, () => Promise<object>> = {
  "tokenwalk/serving": () => import("../../../lib/serving/mod.ts"),
  "arquero": () => import("arquero"),
  "vega": () => import("vega"),
  "vega-lite": () => import("vega-lite"),
  "@huggingface/jinja": () => import("@huggingface/jinja"),
  "@huggingface/tokenizers": () => import("@huggingface/tokenizers"),
  "@huggingface/transformers": () => import("@huggingface/transformers"),
};

/** The bundler takes in every file that the second path can name. */
function importDoor(specifier: string): Promise<object> {
  const [, folder] = specifier.split("/");
  return folder ? import(`../../../lib/${folder}/mod.ts`) : import("../../../lib/mod.ts");
}

/** A door's exports give way to those of the same name in `replacements`. */
export async function importModule(
  specifier: string,
  doors: string[],
  replacements: object,
): Promise<object> {
  if (Object.hasOwn(PACKAGES, specifier)) return await PACKAGES[specifier]();
  if (!doors.includes(specifier)) {
    throw new Error(
      `A notebook in a browser cannot import "${specifier}". ` +
        `It has ${[...doors, ...Object.keys(PACKAGES)].join(", ")}. ` +
        "For anything else, download the notebook and open it with `tokenwalk lab`.",
    );
  }
  const door = await importDoor(specifier);
  return { ...door, ...Object.fromEntries(Object.entries(replacements).filter(([name]) => name in door)) };
}
