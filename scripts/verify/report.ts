/** What `verify` prints. */
import process from "node:process";
import { printable, sharedLength } from "../../lib/core/host/mod.ts";
import type { Replay } from "./replay.ts";
import { mergeClaims, nothingChecked, type Results, tally } from "./results.ts";

/** Lets the run continue after the reader of its output has ended, as in `verify | head`. */
export function ignoreClosedPipes(): void {
  for (const stream of [process.stdout, process.stderr]) {
    stream.on("error", (error) => {
      if (error.code !== "EPIPE") throw error;
    });
  }
}

export const say = (text: string): void => console.log(printable(text));
const indent = (text: string) => text.replace(/^/gm, "      ");

/** A value as JSON, cut to the part around `from`. */
function excerpt(json: string, from: number): string {
  const start = Math.max(0, from - 60);
  return `${start ? "…" : ""}${json.slice(start, start + 160)}${json.length > start + 160 ? "…" : ""}`;
}

/** Two values as JSON, each cut to the part where they first differ. */
export function contrast(a: unknown, b: unknown): [string, string] {
  const [left, right] = [a, b].map((value) => JSON.stringify(value ?? null));
  const same = sharedLength(left, right);
  return [excerpt(left, same), excerpt(right, same)];
}

export function reportNotebook({ outcome, claims }: Replay): void {
  const { name, status, partly_run, seconds, cells, errors } = outcome;
  let verdict = status === "pass" ? "ok  " : "FAIL";
  if (partly_run) verdict = "part";
  const ran = cells.filter((cell) => cell.status !== "not-run").length;
  const extent = `${partly_run ? "partly run, " : ""}${ran} of ${cells.length} cells in ${seconds} s`;
  const checked = claims.length ? `; claims: ${tally(mergeClaims(claims))}` : "";
  say(`${verdict}  ${name}: ${extent}${checked}`);
  for (const { cell, message } of errors) say(indent(`${name}${cell ? `, cell ${cell}` : ""}: ${message}`));
  for (const claim of claims.filter(({ status }) => status === "fail")) {
    const [expected, actual] = contrast(claim.expected, claim.actual);
    say(indent(`${name}, cell ${claim.cell}: the claim ${claim.id} failed. ${claim.reason ?? ""}`.trim()));
    say(indent(`  expected ${expected}\n  actual   ${actual}`));
  }
}

export function reportSummary(results: Results): void {
  const { notebooks, claims, error } = results;
  if (error) console.error(printable(`tokenwalk: ${error}`));
  say("");
  const caveat = nothingChecked(results);
  if (caveat) say(caveat);
  say(`Notebooks: ${tally(notebooks)}\nClaims: ${tally(claims)}`);
  const notRun = claims.filter(({ status }) => status === "not-run");
  for (const reason of new Set(notRun.map((claim) => claim.reason))) {
    say(`  ${notRun.filter((claim) => claim.reason === reason).length} not run: ${reason}`);
  }
  const exercises = notebooks.flatMap((notebook) => notebook.exercises);
  if (!exercises.length) return;
  const passing = exercises.filter((exercise) => exercise.solution_solved).length;
  const solved = exercises.filter((exercise) => exercise.solved).length;
  say(`Exercises: ${passing} of ${exercises.length} solutions pass; you solved ${solved}`);
}
