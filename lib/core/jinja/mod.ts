/** Runs a chat template, with Python's values. The programs in scripts/ import from here. */
export { type Input, pathOf } from "./input.ts";
export { parseJson, stringifyJson } from "./json.ts";
export { describeTemplate } from "./render.ts";
