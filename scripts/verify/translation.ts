/** The outputs of the Chinese edition, had as cheaply as may be from a replay of the English one. */
import { existsSync } from "node:fs";
import { editionOf } from "./course.ts";
import { codeCells, type Notebook, readNotebook, sourceOf } from "./notebook.ts";
import type { Replay } from "./replay.ts";
import { mergeClaims } from "./results.ts";
import type { Edition } from "./site.ts";

const codeOf = (notebook: Notebook) =>
  JSON.stringify(codeCells(notebook).map((cell) => [cell.id, sourceOf(cell)]));

/** The code without the option that chooses the language of hints and claims. */
function withoutLanguage(code: string): string {
  return code.replace(
    /openLesson\(([^)]*)\)/,
    (_, options) => options.replace(/language: \\"zh\\"|[\s{},]|\\n/g, ""),
  );
}

/** The original's results, on the translation's cells. Those that `worded` ran show their Chinese outputs. */
function borrow(original: Replay, notebook: Notebook, worded?: Replay): Replay {
  if (worded?.outcome.status === "fail") return worded;
  const originalCells = codeCells(original.notebook);
  const outputs: Replay["outputs"] = new Map();
  for (const [i, cell] of codeCells(notebook).entries()) {
    // The cell that opens a lesson says whether it has loaded weights, which the cheap replay has not.
    const isFaithful = !(/openLesson\([^)]*weights/.test(sourceOf(cell)) && !original.outcome.partly_run);
    const shown = isFaithful && worded?.outputs.get(cell) || original.outputs.get(originalCells[i]);
    if (shown) outputs.set(cell, shown);
  }
  return { ...original, notebook, outputs };
}

/**
 * Nearly all of a replay's time goes to the cells that need weights, so those run once for both editions. The rest
 * run again only where the lesson asks for Chinese hints. A lesson that has no translation stays in English.
 */
export async function replayTranslation(
  english: Edition,
  replay: (notebooks: Notebook[], skipGeneration: boolean) => Promise<Edition>,
): Promise<Edition> {
  const pairs = english.replays.map((original) => {
    const path = editionOf(original.notebook.path, "zh");
    const notebook = existsSync(path) ? readNotebook(path) : original.notebook;
    const [code, originalCode] = [notebook, original.notebook].map(codeOf);
    const isShared = withoutLanguage(code) === withoutLanguage(originalCode);
    return { original, notebook, isShared, isSame: code === originalCode };
  });
  async function replaySome(chosen: typeof pairs, skipGeneration: boolean): Promise<Replay[]> {
    return chosen.length
      ? (await replay(chosen.map(({ notebook }) => notebook), skipGeneration)).replays
      : [];
  }
  const fresh = [
    ...await replaySome(pairs.filter(({ isShared, isSame }) => isShared && !isSame), true),
    ...await replaySome(pairs.filter(({ isShared }) => !isShared), english.results.skip_generation),
  ];
  const replays = pairs.map(({ original, notebook, isShared }) => {
    const own = fresh.find((one) => one.notebook === notebook);
    return isShared ? borrow(original, notebook, own) : own!;
  });
  const status = replays.every(({ outcome }) => outcome.status === "pass") ? "pass" : "fail";
  const claims = mergeClaims(replays.flatMap((one) => one.claims));
  return { replays, results: { ...english.results, status, claims } };
}
