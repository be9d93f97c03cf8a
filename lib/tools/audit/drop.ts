/** Which rows `fix` and `audit --export` write, and the record of each row that they leave out. */
import type { Diagnostic } from "../../core/host/diagnostic.ts";
import { nearMiss, quote } from "../../core/host/options.ts";
import { stringifyJson } from "../../core/jinja/json.ts";
import type { Place } from "./finding.ts";
import { type RuleName, RULES } from "./rules.ts";

/** Each name is a rule's, or `errors` or `warnings` for all rules of that severity. Commas may separate them. */
export interface RowSelection {
  /** Leave out the rows on which these rules fire, as well as those with errors. */
  drop?: readonly string[];
  /** Write the rows that these rules would leave out. */
  keep?: readonly string[];
}

/** One line of the file of dropped rows. */
export interface DroppedRow extends Place {
  rule: string;
  reason: string;
  /** The row, or its text if it could not be read. Null if it passes the limit on a row's size. */
  data: unknown;
}

export interface RowCounts {
  written: number;
  dropped: number;
  /** Each dropped row counts once, under the first rule that dropped it. */
  dropped_by: Record<string, number>;
  /** How many of the written rows still have each error and warning. */
  remaining: Record<string, number>;
}

const ALL_RULES = Object.keys(RULES) as RuleName[];
const GROUPS = new Map([["errors", "error"], ["warnings", "warning"]]);

function readNames(verb: keyof RowSelection, lists: readonly string[] = []): string[] {
  const names = lists.flatMap((list) => list.split(",")).map((name) => name.trim());
  const unknown = names.find((name) => !GROUPS.has(name) && !Object.hasOwn(RULES, name));
  if (unknown === undefined) return names;
  const meant = nearMiss(unknown, [...GROUPS.keys(), ...ALL_RULES]);
  const remedy = meant ? `Did you mean ${meant}?` : "Use errors, or a rule's name from the audit's report.";
  throw new Error(`There is no rule ${quote(unknown)} to ${verb}. ${remedy}`);
}

/** A rule's own name outweighs its group, so `drop: ["warnings"], keep: ["duplicate"]` keeps duplicates. */
function selectRules(selection: RowSelection, defaults: readonly RuleName[]): Set<string> {
  const drop = readNames("drop", selection.drop);
  const keep = readNames("keep", selection.keep);
  const both = drop.find((name) => keep.includes(name));
  if (both) throw new Error(`${quote(both)} is both dropped and kept. Choose one.`);
  return new Set(ALL_RULES.filter((rule) => {
    if (drop.includes(rule) || keep.includes(rule)) return drop.includes(rule);
    // The fault is only in how the row is stored, so what is written does not have it.
    if (RULES[rule].fixedOnWrite) return false;
    const isInGroup = (name: string) => GROUPS.get(name) === RULES[rule].severity;
    if (keep.some(isInGroup)) return false;
    return drop.some(isInGroup) || RULES[rule].severity === "error" || defaults.includes(rule);
  }));
}

type DropReason = Pick<Diagnostic<RuleName>, "rule" | "message">;

/** Decides for each row whether it is written, and counts both kinds. By default a row with an error is not. */
export class RowFilter {
  readonly counts: RowCounts = { written: 0, dropped: 0, dropped_by: {}, remaining: {} };
  /** The rules that leave a row out. */
  readonly rules: ReadonlySet<string>;

  /** `defaults` are rules besides the errors that leave a row out unless they are kept. */
  constructor(selection: RowSelection = {}, defaults: readonly RuleName[] = []) {
    this.rules = selectRules(selection, defaults);
  }

  /** Returns nothing for a row to write, and otherwise its line for the file of dropped rows. */
  check(place: Place, faults: readonly DropReason[], data: () => unknown): string | undefined {
    const cause = faults.find(({ rule }) => this.rules.has(rule));
    if (cause) return this.drop(place, cause, data());
    const { remaining } = this.counts;
    for (const rule of new Set(faults.map(({ rule }) => rule))) {
      if (RULES[rule].severity !== "note") remaining[rule] = (remaining[rule] ?? 0) + 1;
    }
    this.counts.written++;
  }

  /** Drops a row whatever is kept, such as one that cannot be read. Returns its line. */
  drop({ file, row, line }: Place, { rule, message }: DropReason, data: unknown): string {
    this.counts.dropped++;
    this.counts.dropped_by[rule] = (this.counts.dropped_by[rule] ?? 0) + 1;
    const dropped: DroppedRow = { file, row, line, rule, reason: message || RULES[rule].remedy, data };
    return `${stringifyJson(dropped)}\n`;
  }
}
