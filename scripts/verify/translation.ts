/** The outputs of the Chinese edition, had as cheaply as may be from a replay of the English one. */
import { existsSync } from "node:fs";
import { isDeepStrictEqual } from "node:util";
import { editionOf } from "./course.ts";
import { type Cell, codeCells, hasTag, type Notebook, readNotebook, sourceOf } from "./notebook.ts";
import type { Replay } from "./replay.ts";
import { mergeClaims } from "./results.ts";
import type { Edition } from "./site.ts";

/** A cell's code, without its comments and the option that chooses the language of hints and claims. */
function essenceOf(cell: Cell): string {
  return sourceOf(cell).replace(/(^|\s)\/\/ [^"'`\n]*$/gm, "")
    .replace(/openLesson\(([^)]*)\)/, (_, options) => options.replace(/language: "zh"|[\s{},]/g, ""));
}

/** Whether the cells that need weights get the same input in both. A translation may have its own sample texts. */
function sharesGeneration(original: Notebook, translation: Notebook): boolean {
  const [ours, theirs] = [original, translation].map(codeCells).map((cells) =>
    cells.slice(0, cells.findLastIndex((cell) => hasTag(cell, "weights")) + 1).map((
      cell,
    ) => [cell.id, essenceOf(cell)])
  );
  return isDeepStrictEqual(ours, theirs);
}

/** Fills the cells that a replay without weights left out with those of the original's replay. */
function borrow(original: Replay, own: Replay): Replay {
  if (!own.outcome.partly_run || original.outcome.partly_run) return own;
  const [cells, originalCells] = [own.notebook, original.notebook].map(codeCells);
  const isLeftOut = ({ cell }: { cell: number }) => own.outcome.cells[cell - 1]?.status === "not-run";
  const merge = <T extends { cell: number }>(ours: T[], theirs: T[]) =>
    [...ours.filter((one) => !isLeftOut(one)), ...theirs.filter(isLeftOut)].sort((a, b) => a.cell - b.cell);
  const outputs = new Map(own.outputs);
  for (const [i, cell] of cells.entries()) {
    // The cell that opens a lesson says whether it has loaded weights.
    const isBorrowed = isLeftOut({ cell: i + 1 }) || /openLesson\([^)]*weights/.test(sourceOf(cell));
    if (isBorrowed) outputs.set(cell, original.outputs.get(originalCells[i]) ?? []);
  }
  const outcome = {
    ...original.outcome,
    cells: merge(own.outcome.cells, original.outcome.cells),
    runs: merge(own.outcome.runs, original.outcome.runs),
  };
  return { notebook: own.notebook, outcome, outputs, claims: merge(own.claims, original.claims) };
}

/**
 * Nearly all of a replay's time goes to the cells that need weights, so those run once where both editions share
 * them. The rest run again, for their Chinese hints and labels. A lesson that has no translation stays in English.
 */
export async function replayTranslation(
  english: Edition,
  replay: (notebooks: Notebook[], skipGeneration: boolean) => Promise<Edition>,
): Promise<Edition> {
  const pairs = english.replays.flatMap((original) => {
    const path = editionOf(original.notebook.path, "zh");
    if (!existsSync(path)) return [];
    const notebook = readNotebook(path);
    return { original, notebook, isShared: sharesGeneration(original.notebook, notebook) };
  });
  const translated = new Map<Replay, Replay>();
  for (const isShared of [true, false]) {
    const group = pairs.filter((pair) => pair.isShared === isShared);
    if (group.length === 0) continue;
    const run = await replay(
      group.map(({ notebook }) => notebook),
      isShared || english.results.skip_generation,
    );
    for (const [i, { original }] of group.entries()) {
      translated.set(original, borrow(original, run.replays[i]));
    }
  }
  const replays = english.replays.map((original) => translated.get(original) ?? original);
  const status = replays.every(({ outcome }) => outcome.status === "pass") ? "pass" : "fail";
  const claims = mergeClaims(replays.flatMap((one) => one.claims));
  return { replays, results: { ...english.results, status, claims } };
}
