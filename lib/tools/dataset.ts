/** `tokenwalk/dataset`: checks every row of a fine-tuning set against a model's template, and repairs the set. */
export { audit, type AuditOptions } from "./audit/audit.ts";
export type { DroppedRow } from "./audit/drop.ts";
export type { Finding } from "./audit/finding.ts";
export type { AuditReport } from "./audit/report.ts";
export { fix, type FixResult } from "./fix/fix.ts";
export type { FixOptions, FixReport } from "./fix/run.ts";
