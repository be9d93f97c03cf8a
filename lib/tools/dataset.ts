/** `tokenwalk/dataset`: checks every row of a fine-tuning set against a model's template. */
export { audit, type AuditOptions } from "./audit/audit.ts";
export type { AuditReport, Finding } from "./audit/report.ts";
