/** The audit's report, format 1. docs/reference.md describes each field. */
import type { TrainOn } from "../../steps/mask.ts";
import type { Preferences } from "./preferences.ts";
import type { Severity } from "../../core/host/diagnostic.ts";
import type { RowCounts } from "./drop.ts";
import type { EvidenceToken, Finding, Where } from "./finding.ts";
import type { TrainerAdvice } from "./trainer.ts";

/** How many rows have a value above `from`, up to `to`. */
export interface Bin {
  from: number;
  to: number;
  rows: number;
}

/** What `audit` found in a whole dataset. */
export interface AuditReport {
  format: 1;
  /** What was named, and each file that was read. */
  file: string;
  files: { name: string; rows: number }[];
  /** `name` may be a local path. `title` never is. */
  model: { name: string; title: string; revision: string | null; template_sha256: string };
  settings: { max_length: number | null; train_on: TrainOn; sanitize_control_tokens: boolean };
  rows: number;
  /** The rows that could be encoded. All further counts are of these. */
  usable_rows: number;
  /** The rows with an error, and those with a warning and no error. */
  rows_with_errors: number;
  rows_with_warnings: number;
  /** Set where those two had to be counted from a stored report that does not list every finding. */
  row_counts_are_minimums?: true;
  shapes: Record<string, number>;
  /** Only if there are preference pairs or KTO rows. */
  preferences?: Preferences;
  /** Before `max_length` cuts any. Both sides of a pair count. */
  tokens: number;
  trained_tokens: number;
  /** After the cut. With an export, they count the rows that it holds and no others. */
  kept_tokens: number;
  kept_trained_tokens: number;
  truncated_rows: number;
  lengths: { shortest: number; median: number; p95: number; longest: number };
  histograms: { length: Bin[]; trained_share: Bin[] };
  /** Each rule that fired, with the number of rows on which it did, listed or not. */
  summary: {
    rule: string;
    severity: Severity;
    rows: number;
    remedy: string;
    where: Where;
    /** It is a fault of the template or the model's files, and counts against no row. */
    of_template?: true;
  }[];
  examples: { file: string; row: number; line: number | null; length: number; tokens: EvidenceToken[] }[];
  findings: Finding[];
  /** What a trainer would do with the rows. Absent if there is no usable row. */
  trainer?: TrainerAdvice;
  /** Only with an export: how many rows it holds, and why the others were left out. */
  export?: RowCounts;
}
