/** Checks that a template is sound. The programs in scripts/ import from here. */
export { checkTemplate, type TemplateFinding } from "./check.ts";
