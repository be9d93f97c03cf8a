/** Writes a fine-tuning set again, as rows that trainers load. The programs in scripts/ import from here. */
export { movedToTop } from "./column-types.ts";
export { type FixOptions, type FixReport, runFix } from "./run.ts";
