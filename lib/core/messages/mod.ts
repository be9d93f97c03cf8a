/** Reads a row or a request as messages. The programs in scripts/ import from here. */
export { type Message, REASONING_FIELDS } from "./messages.ts";
export { RowError } from "./row-error.ts";
export { readColumns, readTemplateInputs, type Row } from "./shapes.ts";
