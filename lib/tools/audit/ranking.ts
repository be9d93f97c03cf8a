/** Which rows are the worst: those with the most errors, and then those with the most warnings. */
import type { Severity } from "../../core/host/diagnostic.ts";
import type { AuditReport } from "./report.ts";

export interface RowPlace {
  file: string;
  row: number;
}

export const keyOf = ({ file, row }: RowPlace): string => `${row} ${file}`;

export interface RankedRow extends RowPlace {
  /** The errors and warnings that the row has. */
  faults: { rule: string; severity: Severity }[];
}

/** One error outweighs all the warnings that a row can have. */
const WEIGHTS = { error: 1000, warning: 1, note: 0 };

export const badnessOf = (faults: { severity: Severity }[]): number =>
  faults.reduce((sum, { severity }) => sum + WEIGHTS[severity], 0);

/** Every row that has an error or a warning, worst first. A fault of the template counts against no row. */
export function rankRows({ summary, files }: AuditReport): RankedRow[] {
  const ranked = new Map<string, RankedRow>();
  for (const rule of summary.filter(({ severity, of_template }) => severity !== "note" && !of_template)) {
    for (const { file, rows } of rule.where) {
      for (const row of rows) {
        const key = keyOf({ file, row });
        if (!ranked.has(key)) ranked.set(key, { file, row, faults: [] });
        ranked.get(key)!.faults.push(rule);
      }
    }
  }
  const order = new Map(files.map(({ name }, i) => [name, i]));
  return [...ranked.values()].sort((a, b) =>
    badnessOf(b.faults) - badnessOf(a.faults) || order.get(a.file)! - order.get(b.file)! || a.row - b.row
  );
}
