/** Knows what a template accepts and what it writes. The programs in scripts/ import from here. */
export { adaptContent, PLAIN_FORM } from "./adapt.ts";
export {
  type ApplyChatTemplateOptions,
  CHAT_RULES,
  type RenderOptions,
  templateVariables,
} from "./options.ts";
export { overlapping } from "./ranges.ts";
export { REPLY_RULES } from "./response/problems.ts";
export { typedControlTokens } from "./sanitize.ts";
