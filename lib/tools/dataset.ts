export type { DroppedRow } from "./audit/drop.ts";
export { fix, type FixResult } from "./fix/fix.ts";
export type { FixOptions, FixReport } from "./fix/run.ts";
