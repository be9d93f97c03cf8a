/** Checks every row of a fine-tuning set. The programs in scripts/ import from here. */
export { makeJob, runAudit } from "./audit.ts";
export type { RowCounts } from "./drop.ts";
export type { Finding } from "./finding.ts";
export { duplicateIn, type OpenedRow, openRow } from "./listed.ts";
export { cutPair, pairIds } from "./pairs.ts";
export type { AuditReport } from "./report.ts";
export { type RuleName, RULES } from "./rules.ts";
export { type Job, optionsForRow } from "./sample.ts";
export { auditPage } from "./view/page.ts";
export { rankRows } from "./ranking.ts";
export type { RowLink } from "./view/links.ts";
export { ROW_STYLE, rowHtml } from "./view/row.ts";
export { reportHtml } from "./view/view.ts";
export { auditText } from "./view/text.ts";
