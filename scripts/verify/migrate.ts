/** Reads a results.json of any format as one of today's. */
import { isDeepStrictEqual } from "node:util";
import { readText } from "../../lib/core/hub/mod.ts";
import { isRecord } from "../../lib/core/host/mod.ts";
import type { Claim, Results, Run } from "./results.ts";

/** Commit 884c356 wrote format 1 without `dtype`, `partly_run` and `claims_checked`. */
function fromFormat1(old: Results): Results {
  return {
    ...old,
    format: 2,
    environment: { ...old.environment, dtype: old.environment.dtype ?? "fp32" },
    notebooks: old.notebooks.map((notebook) => ({
      ...notebook,
      partly_run: notebook.status === "pass" && notebook.cells.some(({ status }) => status === "not-run"),
    })),
    claims_checked: old.claims.filter(({ status }) => status !== "not-run").length,
  };
}

export function readResults(path: string): Results {
  try {
    const results = JSON.parse(readText(path));
    if (results?.format > 2) throw new Error(`its format ${results.format} needs a newer tokenwalk`);
    const isWhole = [1, 2].includes(results?.format) && isRecord(results.environment) &&
      Array.isArray(results.claims) && Array.isArray(results.notebooks) &&
      results.notebooks.every((notebook: unknown) => isRecord(notebook) && Array.isArray(notebook.runs));
    if (!isWhole) throw new Error("it does not hold results of format 1 or 2");
    return results.format === 1 ? fromFormat1(results) : results;
  } catch (error) {
    throw new Error(
      `Cannot compare with ${path}: ${(error as Error).message}. Give a file that verify wrote.`,
    );
  }
}

/** Format 1 listed a claim's values. They take today's names, if the claim is still about the same values. */
function nameClaim(old: Claim, today?: Claim): Claim[] {
  const { actual, expected } = old;
  if (!Array.isArray(actual) || !isRecord(today?.expected)) return [old];
  const names = Object.keys(today.expected);
  const isSameClaim = old.status === "pass" && today.status === "pass"
    ? isDeepStrictEqual(expected, Object.values(today.expected))
    : actual.length === names.length;
  return isSameClaim
    ? [{ ...old, actual: Object.fromEntries(names.map((name, i) => [name, actual[i]])) }]
    : [];
}

/** A run without a name takes that of today's run at the same place. */
function nameRuns(old: Run[], today: Run[] = []): Run[] {
  return old.map((run) => {
    const inCell = (runs: Run[]) => runs.filter(({ cell_id }) => cell_id === run.cell_id);
    return { ...run, name: run.name ?? inCell(today)[inCell(old).indexOf(run)]?.name };
  });
}

/** Format 1 had no names for runs or for claims' values, so a comparison takes them from the later results. */
export function nameEarlierValues(earlier: Results, today: Results): Results {
  return {
    ...earlier,
    notebooks: earlier.notebooks.map((notebook) => ({
      ...notebook,
      runs: nameRuns(notebook.runs, today.notebooks.find(({ name }) => name === notebook.name)?.runs),
    })),
    claims: earlier.claims.flatMap((claim) =>
      nameClaim(claim, today.claims.find(({ id }) => id === claim.id))
    ),
  };
}
