/** A report that an earlier version stored gets today's fields here, so that the views know only one kind. */
import type { Severity } from "../../core/host/diagnostic.ts";
import { addRow, type Finding, type Place, type Where } from "./finding.ts";
import type { AuditReport } from "./report.ts";

type WithOptional<T, Field extends keyof T> = Omit<T, Field> & Partial<Pick<T, Field>>;
type AddedFields = "files" | "rows_with_errors" | "rows_with_warnings";

/** Any report of format 1. The first version read one file, and listed a rule's rows only in `findings`. */
export interface StoredAuditReport
  extends Omit<WithOptional<AuditReport, AddedFields>, "model" | "summary" | "examples" | "findings"> {
  model: WithOptional<AuditReport["model"], "title">;
  summary: WithOptional<AuditReport["summary"][number], "where">[];
  examples: WithOptional<AuditReport["examples"][number], "file">[];
  findings: WithOptional<Finding, "file">[];
}

/** Reports from before `duplicate_of` name the earlier row only at the end of the message. */
function duplicateOf({ rule, message, file }: Finding): Pick<Finding, "duplicate_of"> | undefined {
  const named = rule === "duplicate" && /as row (\d+)(?: of (.+))?\.$/s.exec(message);
  return named ? { duplicate_of: { file: named[2] ?? file, row: Number(named[1]) } } : undefined;
}

/** Counts the rows from the findings. Where a rule's findings were not all listed, the counts are lower bounds. */
function countRows({ summary }: StoredAuditReport, findings: Finding[]) {
  const rowsWith = (severity: Severity) =>
    new Set(findings.filter((finding) => finding.severity === severity).map(({ row }) => row));
  const errors = rowsWith("error");
  const warnings = [...rowsWith("warning")].filter((row) => !errors.has(row));
  const largestRule = (severity: Severity) =>
    Math.max(0, ...summary.filter((rule) => rule.severity === severity).map(({ rows }) => rows));
  const isPartial = summary.some(({ rule, severity, rows }) =>
    severity !== "note" && findings.filter((finding) => finding.rule === rule).length < rows
  );
  return {
    rows_with_errors: Math.max(errors.size, largestRule("error")),
    rows_with_warnings: errors.size ? warnings.length : Math.max(warnings.length, largestRule("warning")),
    ...isPartial && { row_counts_are_minimums: true as const },
  };
}

export function upgradeReport(stored: StoredAuditReport): AuditReport {
  const { file, rows, model } = stored;
  const findings = stored.findings.map((finding) => ({ file, ...finding }))
    .map((finding) => ({ ...duplicateOf(finding), ...finding }));
  const listedRows = (rule: string) =>
    findings.filter((finding) => finding.rule === rule).reduce<Where>(
      (where, place: Place) => addRow(where, place),
      [],
    );
  const { rows_with_errors, rows_with_warnings = 0 } = stored;
  return {
    files: [{ name: file, rows }],
    ...stored,
    ...rows_with_errors === undefined
      ? countRows(stored, findings)
      : { rows_with_errors, rows_with_warnings },
    model: { title: model.revision ? model.name : model.name.replace(/^.*[\\/](?=.)/s, ""), ...model },
    summary: stored.summary.map((rule) => ({ ...rule, where: rule.where ?? listedRows(rule.rule) })),
    examples: stored.examples.map((example) => ({ file, ...example })),
    findings,
  };
}
