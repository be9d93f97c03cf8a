/** The runtime: disk, threads, progress, and the checks on options. The programs in scripts/ import from here. */
export { blobOf, files, place, watchers } from "./browser/files.ts";
export { connect, type Remote, webChannel } from "./calls.ts";
export {
  dirname,
  exists,
  fileAt,
  isFolder,
  join,
  listFolder,
  move,
  remove,
  writeAtomic,
  writing,
} from "./disk.ts";
export { isRunning, variable } from "./environment.ts";
export { interrupt, interruptSignal } from "./interrupt.ts";
export { machineMemory } from "./onnxruntime.ts";
export { checkValue, integerFrom, isRecord, nearMiss, oneOf, printable, quote, warn } from "./options.ts";
export { progress, sendProgressTo } from "./progress.ts";
export { escapeRegex } from "./regex.ts";
export { sharedLength } from "./shared-length.ts";
