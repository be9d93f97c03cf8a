/** Reads the files of a dataset, row by row. The programs in scripts/ import from here. */
export { checkRenames, prepareRow, renameColumns, type Renames } from "./columns.ts";
export { batchesOf, checkFoldersForWriting, type DatasetSources, filesIn, openFiles } from "./files.ts";
export { joinedTextSettings, NO_TEMPLATE } from "./no-template.ts";
export { MAX_ROW_BYTES, type RawRow } from "./raw-rows.ts";
export { openDataset, parseRow, readRows } from "./read.ts";
