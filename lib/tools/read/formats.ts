/** What a file's first bytes show: a compression or an encoding to undo, or a format that is not read. */
import type { Chunks } from "../../core/host/byte-source.ts";
import { advice } from "../../core/host/environment.ts";
import { gunzip } from "../../core/host/streams.ts";

/** The patterns below are matched against a file's start, with one character for each byte. */
export const signatureOf = (head: Uint8Array): string => String.fromCharCode(...head.subarray(0, 512));

async function* unzstd(chunks: Chunks): Chunks {
  yield* (await import("./zstd.ts")).unzstd(chunks);
}

async function* toUtf8(chunks: Chunks, encoding: string): Chunks {
  const decoder = new TextDecoder(encoding, { fatal: true });
  for await (const chunk of chunks) yield new TextEncoder().encode(decoder.decode(chunk, { stream: true }));
  decoder.decode();
}

interface TextEncoding {
  name: string;
  starts: RegExp;
  decode(chunks: Chunks): Chunks;
}

export const ENCODINGS: TextEncoding[] = [
  // deno-lint-ignore no-control-regex
  { name: "gzip", starts: /^\x1f\x8b/, decode: gunzip },
  // deno-lint-ignore no-control-regex
  { name: "Zstandard", starts: /^(\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18)/, decode: unzstd },
  { name: "UTF-16", starts: /^\xff\xfe/, decode: (chunks) => toUtf8(chunks, "utf-16le") },
  { name: "UTF-16", starts: /^\xfe\xff/, decode: (chunks) => toUtf8(chunks, "utf-16be") },
];

export function damagedFile(file: string, format: string, cause: unknown): Error {
  const problem = `${file} cannot be read as ${format} (${(cause as Error).message}).`;
  return new Error(`${problem} It is damaged or not whole: copy or download it again.`, { cause });
}

/** A zip archive that starts with a part of an office file, or the older container of .xls files. */
export const WORKBOOK = /^(PK\W\W.*(\[Content_Types\]|_rels\/|xl\/|docProps\/|opendocument)|\xd0\xcf.\xe0)/s;

const UNPACK = `Unpack it, and ${advice("name the files or the folder", "choose one of its files")}.`;

export const NOT_A_DATASET = "A dataset is JSON Lines, JSON, Parquet, CSV, TSV or an Excel workbook.";

/** What the file is, and what to do. The first that matches counts. */
const REFUSALS: [RegExp, string][] = [
  [
    /^version https:\/\/git-lfs/,
    "is a Git LFS pointer, and holds no data. " +
    advice("Fetch the file with git lfs pull.", "Download the file itself."),
  ],
  [/^PK[^ -~]{2}/, `is a zip archive. ${UNPACK}`],
  [/^.{257}ustar[\0 ].{0,2}\0/s, `is a tar archive. ${UNPACK}`],
  [/^BZh\d1AY/, `is compressed with bzip2. ${UNPACK}`],
  [/^\xfd7zXZ/, `is compressed with xz. ${UNPACK}`],
  [/^[^ -~]"M[^ -~]/, `is compressed with LZ4. ${UNPACK}`],
  [/^7z\xbc\xaf/, `is a 7-Zip archive. ${UNPACK}`],
  [/^(ARROW1|\xff{4})/, "is an Arrow file. Save the dataset with to_parquet() or to_json()."],
  [/^SQLite format/, "is an SQLite database. Export its table as CSV or JSON."],
  [/^\x80[^ -~]/, "is a Python pickle. Save the dataset as JSON Lines or Parquet."],
  [/^(\x89PNG|\xff\xd8\xff|GIF8[79]a|RIFF.{4}WEBP)/s, `is a picture. ${NOT_A_DATASET}`],
  [/^%PDF-\d/, `is a PDF document. ${NOT_A_DATASET}`],
  [/^\s*<(!doctype html|html)/i, "is a web page. Download the raw file, and not the page that shows it."],
  [/^(\0*[^\0]\0+){4}/, "is UTF-32, or UTF-16 with no byte order mark. Save it as UTF-8."],
];

export function refuseOtherFormats(name: string, head: Uint8Array): void {
  const signature = signatureOf(head);
  const [, refusal] = REFUSALS.find(([pattern]) => pattern.test(signature)) ?? [];
  if (refusal) throw new Error(`${name} ${refusal}`);
}
