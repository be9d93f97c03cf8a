/** Names the first layer at which two runs differ. A difference there explains those in the layers after it. */
import { isDeepStrictEqual } from "node:util";
import { sharedLength } from "../../lib/core/host/mod.ts";
import { nameEarlierValues } from "./migrate.ts";
import { contrast } from "./report.ts";
import { type Comparison, type Difference, placeOfClaim, type Results, type Run } from "./results.ts";

/** A layer's values in one run, each under the name of its place. */
type Values = [place: string, value: unknown][];

/** The hashes of the model's files. That of its template belongs to the next layer. */
function fileHashes({ model }: Results): Values {
  return Object.entries(model?.hashes ?? {}).filter(([name]) => name !== "chat_template");
}

function versions(results: Results, other: Results): Values {
  const { environment: { packages, ...machine }, model } = results;
  // To edit a template, people copy the model into a folder. With the same files, it is still the same model.
  const otherHashes = new Map(fileHashes(other));
  const isSameModel = fileHashes(results).every(([name, hash]) => (otherHashes.get(name) ?? hash) === hash);
  const names = model && !isSameModel && { "model": model.id, "model revision": model.revision };
  return [
    ...Object.entries({ ...names }),
    ...fileHashes(results),
    ...Object.entries({ ...machine, ...packages }),
  ];
}

/** The template's text, or its hash if a run has no more than that. */
function templateSource({ model }: Results, other: Results): Values {
  if (model?.chat_template && other.model?.chat_template) return [["the chat template", model.chat_template]];
  return model?.hashes.chat_template ? [["the chat template's SHA-256", model.hashes.chat_template]] : [];
}

/** The given fields of every run that a lesson recorded. A run is known by its name, or else by its cell. */
function recorded({ notebooks }: Results, fields: (keyof Run)[]): Values {
  const labelOf = ({ name, cell_id }: Run) => name ?? `cell ${cell_id}`;
  const values: Values = [];
  for (const { name, runs } of notebooks) {
    for (const run of runs) {
      const nth = runs.filter((other) => labelOf(other) === labelOf(run)).indexOf(run);
      const place = `${name}, ${labelOf(run)}${nth ? ` (run ${nth + 1})` : ""}`;
      for (const field of fields) {
        if (field in run) values.push([`${place}: ${field}`, run[field]]);
      }
    }
  }
  return values;
}

const LAYERS: Record<string, (results: Results, other: Results) => Values> = {
  versions,
  template: (results, other) => [...templateSource(results, other), ...recorded(results, ["template"])],
  IDs: (results) => recorded(results, ["input_ids", "attention_mask", "shape"]),
  generation: (results) => recorded(results, ["generated_ids", "generated_text"]),
  claims: ({ claims }) =>
    claims.filter(({ status }) => status !== "not-run").map((claim) => [placeOfClaim(claim), claim.actual]),
};

const SHOWN = 3;

/** Where two texts or two lists first differ. */
function locate(old: unknown, now: unknown): string | undefined {
  if (Array.isArray(old) && Array.isArray(now)) {
    const index = old.findIndex((item, i) => !isDeepStrictEqual(item, now[i]));
    const inner = Array.isArray(old[index]) && locate(old[index], now[index]);
    return inner ? `row ${index}, ${inner}` : `index ${index < 0 ? old.length : index}`;
  }
  if (typeof old !== "string" || typeof now !== "string") return undefined;
  const same = sharedLength(old, now);
  const lines = old.slice(0, same).split("\n");
  return `line ${lines.length}, column ${[...lines.at(-1)!].length + 1}`;
}

/** Only what both runs recorded is compared, so a run of one lesson can be compared with a run of all. */
export function compare(earlier: Results, after: Results): Comparison {
  const before = nameEarlierValues(earlier, after);
  const layers = Object.entries(LAYERS).map(([layer, valuesOf]) => {
    const oldValues = new Map(valuesOf(before, after));
    const pairs = valuesOf(after, before).filter(([place]) => oldValues.has(place));
    const differences = pairs.flatMap(([place, value]): Difference[] => {
      const old = oldValues.get(place);
      if (isDeepStrictEqual(old, value)) return [];
      const at = layer === "versions" || place.endsWith("SHA-256") ? undefined : locate(old, value);
      return [{ place, ...at && { at }, old, new: value }];
    });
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
      const at = difference.at ? `, at ${difference.at}` : "";
      return `    ${difference.place}${at}\n      old ${before}\n      new ${after}`;
    });
    return [`  ${layer}: ${compared ? verdict : "nothing that both runs recorded"}`, ...details];
  });
  const fromTheRun = layers.filter(({ layer }) => layer !== "versions" && layer !== "template");
  let verdict = "No layer differs.";
  if (first_difference) verdict = `The first layer that differs: ${first_difference}.`;
  else if (fromTheRun.every(({ compared }) => compared === 0)) {
    verdict = "Only the versions and the template could be compared.";
  }
  return [...lines, verdict].join("\n");
}
