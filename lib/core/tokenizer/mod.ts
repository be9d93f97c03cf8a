/** Turns text into IDs and back. The programs in scripts/ import from here. */
export { findBeyondEmbeddings, RESIZE } from "./embeddings.ts";
export { loadTokenizer } from "./load.ts";
export { LIKE, type Like, type Tokenizer } from "./tokenizer.ts";
export { describeUnknown, variantWarnings } from "./variants.ts";
export { contextWindow } from "./window.ts";
