/** A finding: a diagnostic with its row and its tokens, under the field names that the manual gives. */
import type { Diagnostic, Severity } from "../../core/host/diagnostic.ts";

/** A token of a row, as a finding or an example shows it. */
export interface EvidenceToken {
  id: number;
  /** Empty for a token that continues the character of the token before it. */
  text: string;
  special: boolean;
  trained: boolean;
  /** Whether the finding is about this token. The others are context. */
  marked: boolean;
  /** Whether `max_length` cuts it off. Then it is not trained, whatever `trained` says of the whole row. */
  lost?: boolean;
  /** Such as `messages[1].content`, or `template:14` for that line of the template. */
  source?: string;
}

/** What one rule says of one row. */
export interface Finding {
  rule: string;
  severity: Severity;
  file: string;
  /** Counts from 0 in its file, as `dataset[row]` does. */
  row: number;
  /** Where the row starts in the file, from 1. Null in Parquet. */
  line: number | null;
  message: string;
  remedy: string;
  /** In a preference pair, the side that the evidence is from. */
  side?: "chosen" | "rejected";
  /** For a duplicate, the earlier row. */
  duplicate_of?: { file: string; row: number };
  /** Empty if the row could not be encoded. */
  evidence: EvidenceToken[];
}

export type Place = Pick<Finding, "file" | "row" | "line">;

/** What is known of a row's diagnostic besides its message. The report gives these under the same names. */
export type RowDetails = Partial<Pick<Finding, "side" | "evidence" | "duplicate_of">>;

export function toFinding(diagnostic: Diagnostic<string, RowDetails>, place: Place): Finding {
  const { rule, severity, message, remedy = "", data } = diagnostic;
  return { rule, severity, ...place, message, remedy, evidence: [], ...data };
}

/** Row numbers, file by file. */
export type Where = { file: string; rows: number[] }[];

export function addRow(where: Where, { file, row }: Place): Where {
  if (where.at(-1)?.file !== file) where.push({ file, rows: [] });
  where.at(-1)!.rows.push(row);
  return where;
}
