/** Names the first layer at which two runs differ. A difference there explains those in the layers after it. */
import { readText } from "../../lib/core/hub/mod.ts";
import { contrast } from "./report.ts";
import type { Comparison, Results, Run } from "./results.ts";

/** A layer's values in one run, each under the name of its place. */
type Values = [place: string, value: unknown][];

/** Results that name no dtype were made with float32. */
const FLOAT32: object = { dtype: "fp32" };

function versions({ environment: { packages, ...machine }, model }: Results): Values {
  const identity = model && { "model": model.id, "model revision": model.revision, ...model.hashes };
  return Object.entries({ ...identity, ...FLOAT32, ...machine, ...packages });
}

/** The given fields of every run that a lesson recorded. */
function recorded({ notebooks }: Results, fields: (keyof Run)[]): Values {
  const values: Values = [];
  for (const { name, runs } of notebooks) {
    for (const run of runs) {
      const nth = runs.filter(({ cell_id }) => cell_id === run.cell_id).indexOf(run);
      const place = `${name}, cell ${run.cell_id}${nth ? ` (run ${nth + 1})` : ""}`;
      for (const field of fields) {
        if (field in run) values.push([`${place}: ${field}`, run[field]]);
      }
    }
  }
  return values;
}

const LAYERS: Record<string, (results: Results) => Values> = {
  versions,
  template: (results) => recorded(results, ["template"]),
  IDs: (results) => recorded(results, ["input_ids"]),
  generation: (results) => recorded(results, ["generated_ids", "generated_text"]),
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

/** Only what both runs recorded is compared, so a run of one lesson can be compared with a run of all. */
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
  const fromTheRun = layers.filter(({ layer }) => layer !== "versions");
  let verdict = "No layer differs.";
  if (first_difference) verdict = `The first layer that differs: ${first_difference}.`;
  else if (fromTheRun.every(({ compared }) => compared === 0)) {
    verdict = "Only the versions could be compared.";
  }
  return [...lines, verdict].join("\n");
}
