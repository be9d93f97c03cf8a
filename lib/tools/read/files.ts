/** The files of a dataset: those that were named, and those in the folders that were. */
import type { ByteSource } from "../../core/host/byte-source.ts";
import { isFolder, join, listFolder } from "../../core/host/disk.ts";
import { type Rule, warn } from "../../core/host/options.ts";
import { type ReadOptions, type Renames, warnOfMissing } from "./columns.ts";
import type { RawRow } from "./raw-rows.ts";
import { type DatasetSource, openDataset, rowsOf } from "./read.ts";

/** One source or several. A path may be a folder's. */
export type DatasetSources = DatasetSource | readonly DatasetSource[];

export const DATASET_SOURCES: Rule = {
  accepts: (given) =>
    [given].flat().every((value) =>
      typeof value === "string" || value instanceof URL || value instanceof Blob ||
      Symbol.asyncIterator in Object(value)
    ),
  remedy: "the path of a dataset, a Blob, a stream of its bytes, or a list of them",
};

/** Arrow files and archives count, so that they are refused by name and not skipped. */
const DATA = /\.(jsonl?|ndjson|parquet|csv|tsv|xls[xmb]?|ods|arrow|zip)(\.(gz|zst|zstd|bz2|xz))?$/i;
/** What the hub, `save_to_disk`, Spark, Excel and `tokenwalk fix` keep beside the rows. */
const NO_DATA =
  /^(dataset_(infos?|dict)\.json|state\.json|_SUCCESS|~\$.*|licen[cs]e.*|.*\.md|.*\.dropped\.jsonl)$/i;

export function filesIn(folder: string, skipped: string[] = []): string[] {
  const names = listFolder(folder).filter((name) => !name.startsWith(".") && !NO_DATA.test(name));
  return names.sort().flatMap((name) => {
    const path = join(folder, name);
    if (isFolder(path)) return filesIn(path, skipped);
    if (DATA.test(name)) return [path];
    skipped.push(path);
    return [];
  });
}

/** Replaces each folder by its data files, at any depth, in the order of their names. */
function listSources<T>(sources: readonly T[]): (T | string)[] {
  return sources.flatMap((source): (T | string)[] => {
    if (typeof source !== "string" || !isFolder(source)) return [source];
    const skipped: string[] = [];
    const files = filesIn(source, skipped);
    if (!files.length) {
      throw new Error(
        `${source} is a folder with no JSON, Parquet, CSV, TSV or Excel file. Name the files to read.`,
      );
    }
    if (skipped.length) {
      const more = skipped.length > 1 ? ` and ${skipped.length - 1} more` : "";
      warn(
        `Not read, because the extension is not a dataset's: ${
          skipped[0]
        }${more}. Name a file to have it read.`,
      );
    }
    return files;
  });
}

const SPLIT = /(?<![a-z])(train|test|val|dev|eval)(?:ing|id|idation|uation)?(?![a-z])/gi;
/** Files that a dataset's folder often has, and that hold no rows. */
const MEDIA_OR_CODE =
  /\.(png|jpe?g|gif|webp|bmp|tiff?|svg|wav|mp3|flac|ogg|m4a|mp4|webm|mov|pdf|py|sh|ipynb|ya?ml|lock)$/i;

/** The split that a path within a dataset's folder names, such as `test` for `data/test-00000.parquet`. */
function splitOf(path: string): string | undefined {
  return [...path.matchAll(SPLIT)].at(-1)?.[1].toLowerCase();
}

/**
 * For a command that writes all rows into one file. Refuses a folder if that would mix test rows into training rows,
 * or if a file that may hold rows would be skipped.
 */
export function checkFoldersForWriting(sources: DatasetSources): void {
  for (const folder of [sources].flat()) {
    if (typeof folder !== "string" || !isFolder(folder)) continue;
    const skipped: string[] = [];
    const start = join(folder, "x").length - 1;
    const bySplit = new Map(filesIn(folder, skipped).map((path) => [splitOf(path.slice(start)), path]));
    // A file with no split in its name is taken for training rows.
    if (bySplit.has("train")) bySplit.delete(undefined);
    if (bySplit.size > 1) {
      const [first, second] = bySplit.values();
      throw new Error(
        `${folder} holds several splits, such as ${first} and ${second}, which would be mixed in one file. ` +
          "Name the files of one split.",
      );
    }
    const unread = skipped.find((path) => !MEDIA_OR_CODE.test(path));
    if (unread) {
      throw new Error(
        `${unread} may hold rows, but its extension is not a dataset's. Name the files to read.`,
      );
    }
  }
}

export interface Dataset {
  /** For a title: what the user named. */
  name: string;
  size: number;
  files: ByteSource[];
}

/** A path that does not exist is refused here, before any row is read. */
export function openFiles(given: DatasetSources): Dataset {
  const sources: readonly DatasetSource[] = Array.isArray(given) ? given : [given];
  if (!sources.length) throw new Error("The list of files is empty. Name at least one.");
  const files = [...new Set(listSources(sources))].map(openDataset);
  const first = typeof sources[0] === "string" ? sources[0] : files[0].name;
  return {
    name: sources.length > 1 ? `${first} and ${sources.length - 1} more` : first,
    size: files.reduce((sum, { size }) => sum + size, 0),
    files,
  };
}

/** The rows of each file in turn. Warns of an empty file among others. */
export async function* batchesOf(
  files: ByteSource[],
  renames: Renames,
  { keepBytes }: Pick<ReadOptions, "keepBytes"> = {},
): AsyncGenerator<{ file: string; rows: RawRow[] }> {
  for (const source of files) {
    let isEmpty = true;
    for await (const rows of rowsOf(source, { renames, keepBytes })) {
      if (!rows.length) continue;
      if (isEmpty) warnOfMissing(source.name, rows[0], renames);
      isEmpty = false;
      yield { file: source.name, rows };
    }
    if (isEmpty && files.length > 1) warn(`${source.name} has no rows.`);
  }
}
