/** Turns text into IDs and back. The programs in scripts/ import from here. */
export { VOCABULARY_FILES } from "./convert/files.ts";
export { loadTokenizer } from "./load.ts";
export { LIKE, type Like, type Tokenizer } from "./tokenizer.ts";
export { describeUnknown, variantWarnings } from "./variants.ts";
export { contextWindow } from "./window.ts";
