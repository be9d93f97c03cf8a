/** Fetches and caches a model's files. The programs in scripts/ import from here. */
export { loadOrFallBack } from "./default-model.ts";
export { download } from "./download.ts";
export { VOCABULARY_FILES } from "./file.ts";
export { sha256, sha256File } from "./hash.ts";
export { explain, head } from "./hub.ts";
export { type LoadOptions, type ModelFiles, openFiles } from "./open.ts";
export { PINNED, type PinnedModel, readData } from "./pinned.ts";
export { decodeText, readText } from "./text.ts";
export { cacheFolder, hubEndpoint, offlineVariable } from "./variables.ts";
