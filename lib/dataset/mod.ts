/** `tokenwalk/dataset`: checks every row of a fine-tuning set against a model's template. */
export { audit, type AuditOptions } from "./audit.ts";
export type { AuditReport, Finding } from "./report.ts";
