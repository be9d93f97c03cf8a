/** results.json, format 2. docs/reference.md describes each field. */
import process from "node:process";
import { readData } from "../../lib/core/hub/mod.ts";
import { defaultDtype } from "../../lib/core/model/mod.ts";
import { readPackage } from "../paths.ts";
import { codeCells, type Notebook, sourceOf } from "./notebook.ts";

export type Status = "pass" | "fail" | "not-run";

export interface Claim {
  id: string;
  status: Status;
  expected: unknown;
  actual: unknown;
  reason?: string;
  statement?: string;
  notebook: string;
  cell: number;
}

/** The prompt, IDs and reply that a lesson recorded with `record`. */
export interface Run {
  cell: number;
  cell_id: string;
  name?: string;
  /** What the prompt was rendered from. */
  messages?: unknown[];
  options?: Record<string, unknown>;
  template?: string;
  input_ids?: number[] | number[][];
  attention_mask?: number[] | number[][];
  shape?: number[];
  generated_ids?: number[];
  generated_text?: string;
}

export interface Exercise {
  id: string;
  cell: number;
  edited: boolean;
  solved: boolean;
  /** Null if the solution was not run. */
  solution_solved: boolean | null;
}

export interface CellOutcome {
  /** Its position among the code cells, from 1: the number that Jupyter shows after Run All. */
  cell: number;
  id: string;
  status: Status;
  reason?: string;
  text: string;
}

export interface NotebookOutcome {
  name: string;
  status: Status;
  /** Nothing failed, but some cells were left out. */
  partly_run: boolean;
  seconds: number;
  errors: { cell: number | null; message: string }[];
  cells: CellOutcome[];
  runs: Run[];
  exercises: Exercise[];
}

export interface Comparison {
  first_difference: string | null;
  layers: { layer: string; compared: number; differences: Difference[] }[];
}

export interface Difference {
  place: string;
  /** Where in a text or a list the two first differ, such as "line 3, column 14". */
  at?: string;
  old: unknown;
  new: unknown;
}

export interface Results {
  format: 2;
  status: "pass" | "fail";
  /** What stopped the whole run, if anything did. */
  error: string | null;
  started: string;
  environment: ReturnType<typeof describeEnvironment>;
  model: {
    id: string;
    revision: string | null;
    hashes: Record<string, string>;
    /** The text of the template. Format 1 had only its hash. */
    chat_template?: string | null;
    fallback: { wanted: string; reason: string } | null;
  } | null;
  skip_generation: boolean;
  notebooks: NotebookOutcome[];
  claims: Claim[];
  /** How many claims passed or failed. With 0, `status` says only that the cells ran. */
  claims_checked: number;
  comparison?: Comparison;
}

/** The file's text. A list of IDs stays on one line, so that people can read it. */
export function formatResults(results: Results): string {
  const numbers = /\[\n[\d\s,.e+-]+\]/g;
  return `${
    JSON.stringify(results, null, 2).replace(
      numbers,
      (list) => list.replace(/\s+/g, "").replaceAll(",", ", "),
    )
  }\n`;
}

export function describeEnvironment(runtime: string, runtime_version: string, device: string) {
  // Dependencies are pinned exactly, so these are the installed versions.
  const { version, dependencies } = readPackage();
  const packages: Record<string, string> = { tokenwalk: version, ...dependencies };
  return {
    runtime,
    runtime_version,
    platform: `${process.platform}-${process.arch}`,
    device,
    dtype: defaultDtype(),
    packages,
  };
}

const STATEMENTS = new Map(Object.entries(readData<Record<string, string>>("claims.json")));

/** The IDs of the article's claims that code names, and the statements of an author's own, which are their IDs. */
function findClaimIds(code: string): string[] {
  const article = [...code.matchAll(/(?<=["'`])[\w.-]+(?=["'`])/g)].map(([id]) => id);
  const own = [...code.matchAll(/^(?!\s*\/\/).*\.claim\(\s*(["'])([^\\\n]+?)\1\s*,/gm)].map((match) =>
    match[2]
  );
  return [...article.filter((id) => STATEMENTS.has(id)), ...own];
}

/** The claims that a notebook's code names. Each stands as `not-run` until a cell reports it. */
export function quotedClaims(notebook: Notebook, cells: CellOutcome[]): Claim[] {
  const code = codeCells(notebook);
  return cells.flatMap(({ cell, reason = "its cell ran, but did not check it" }) =>
    findClaimIds(sourceOf(code[cell - 1]))
      .map((id): Claim => ({
        id,
        status: "not-run",
        expected: null,
        actual: null,
        reason,
        notebook: notebook.name,
        cell,
      }))
  );
}

/** What tells a claim from others. Two lessons may use the same words for their own claims. */
export function placeOfClaim({ id, notebook }: Claim): string {
  return STATEMENTS.has(id) ? id : `${notebook}: ${id}`;
}

/** One entry for each claim. A failure anywhere outweighs a pass, and a pass outweighs `not-run`. */
export function mergeClaims(claims: Claim[]): Claim[] {
  const weight = ({ status }: Claim) => ["not-run", "pass", "fail"].indexOf(status);
  const merged = new Map<string, Claim>();
  for (const claim of claims) {
    const earlier = merged.get(placeOfClaim(claim));
    if (!earlier || weight(claim) > weight(earlier)) {
      const statement = claim.statement ?? STATEMENTS.get(claim.id) ?? claim.id;
      merged.set(placeOfClaim(claim), { ...claim, statement });
    }
  }
  return [...merged.values()];
}

/** As in "64 passed, 0 failed, 5 not run". */
export function tally(items: { status: Status; partly_run?: boolean }[]): string {
  const count = (status: Status) => items.filter((item) => item.status === status).length;
  const partly = items.filter((item) => item.partly_run).length;
  const counts = [`${count("pass") - partly} passed`];
  if (partly > 0) counts.push(`${partly} partly run`);
  counts.push(`${count("fail")} failed`, `${count("not-run")} not run`);
  return counts.join(", ");
}

/** A warning for a run that checked no claim, so that nobody takes it for a pass. */
export function nothingChecked({ claims, claims_checked, model }: Results): string | undefined {
  if (claims_checked > 0) return undefined;
  if (claims.length === 0) return "No claim was checked: these notebooks make none.";
  return model ? `No claim was checked on ${model.id}.` : "No claim was checked.";
}
