/** Names the first layer at which two runs differ. A difference there explains those in the layers after it. */
import { readText } from "../../lib/files/text.ts";
import { contrast } from "./report.ts";
import type { Results, Run } from "./results.ts";

/** A layer's values in one run, each under the name of its place. */
type Values = [place: string, value: unknown][];

function versions({ environment: { packages, ...machine }, model }: Results): Values {
  const identity = model && { "model": model.id, "model revision": model.revision, ...model.hashes };
  return Object.entries({ ...identity, ...machine, ...packages });
}

const reported = (...fields: (keyof Run)[]) => ({ notebooks }: Results): Values =>
  notebooks.flatMap(({ name, runs }) =>
    runs.flatMap((run) => {
      const nth = runs.filter(({ cell_id }) => cell_id === run.cell_id).indexOf(run);
      const place = `${name}, cell ${run.cell_id}${nth ? ` (run ${nth + 1})` : ""}`;
      return fields.filter((field) => field in run).map((
        field,
      ): Values[0] => [`${place}: ${field}`, run[field]]);
    })
  );

const LAYERS: Record<string, (results: Results) => Values> = {
  versions,
  template: reported("template"),
  IDs: reported("input_ids"),
  generation: reported("generated_ids", "generated_text"),
  claims: ({ claims }) =>
    claims.filter(({ status }) => status !== "not-run").map(({ id, actual }) => [id, actual]),
};

const SHOWN = 3;

export function readResults(path: string): Results {
  try {
    const results = JSON.parse(readText(path));
    if (results?.format !== 1) throw new Error("it does not have `format: 1`");
    Object.values(LAYERS).forEach((layer) => layer(results));
    return results;
  } catch (error) {
    throw new Error(
      `Cannot compare with ${path}: ${(error as Error).message}. Give a file that verify wrote.`,
    );
  }
}

export interface Comparison {
  first_difference: string | null;
  layers: { layer: string; compared: number; differences: { place: string; old: unknown; new: unknown }[] }[];
}

/** Only what both runs recorded is compared, so a run of one lesson can be held against a run of all. */
export function compare(before: Results, after: Results): Comparison {
  const layers = Object.entries(LAYERS).map(([layer, valuesOf]) => {
    const earlier = new Map(valuesOf(before));
    const pairs = valuesOf(after).filter(([place]) => earlier.has(place))
      .map(([place, value]) => ({ place, old: earlier.get(place), new: value }));
    const differences = pairs.filter((pair) => JSON.stringify(pair.old) !== JSON.stringify(pair.new));
    return { layer, compared: pairs.length, differences };
  });
  return { first_difference: layers.find(({ differences }) => differences.length)?.layer ?? null, layers };
}

export function describeComparison({ first_difference, layers }: Comparison): string {
  const lines = layers.flatMap(({ layer, compared, differences }) => {
    const verdict = differences.length
      ? `${differences.length} of ${compared} differ`
      : `all ${compared} the same`;
    const details = differences.slice(0, SHOWN).map((difference) => {
      const [before, after] = contrast(difference.old, difference.new);
      return `    ${difference.place}\n      old ${before}\n      new ${after}`;
    });
    return [`  ${layer}: ${compared ? verdict : "nothing that both runs recorded"}`, ...details];
  });
  const verdict = first_difference
    ? `The first layer that differs: ${first_difference}.`
    : "No layer differs.";
  return [...lines, verdict].join("\n");
}
