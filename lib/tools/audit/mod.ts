/** Checks every row of a fine-tuning set. The programs in scripts/ import from here. */
export { runAudit } from "./audit.ts";
export type { RowCounts } from "./drop.ts";
export type { Finding } from "./finding.ts";
export type { OpenedRow } from "./listed.ts";
export { cutPair, pairIds } from "./pairs.ts";
export type { AuditReport } from "./report.ts";
export { type RuleName, RULES } from "./rules.ts";
export { optionsForRow } from "./sample.ts";
export { auditPage } from "./view/page.ts";
export { auditText } from "./view/text.ts";
