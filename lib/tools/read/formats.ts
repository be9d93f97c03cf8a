/** What a file's first bytes announce: a wrapping to take off, or a format that is not read. */
import type { Chunks } from "../../core/host/byte-source.ts";
import { gunzip } from "../../core/host/streams.ts";

/** The patterns below are matched against a file's start, with one character for each byte. */
export const markOf = (head: Uint8Array): string => String.fromCharCode(...head.subarray(0, 512));

/** A few bytes can stand for a great many, so they are given to the decoder a few at a time. */
const ZSTD_STEP = 2 ** 12;

async function* unzstd(chunks: Chunks): Chunks {
  const { Decompress } = await import("fzstd");
  const done: Uint8Array[] = [];
  const decoder = new Decompress((bytes) => done.push(bytes.slice()));
  for await (const chunk of chunks) {
    for (let at = 0; at < chunk.length; at += ZSTD_STEP) {
      decoder.push(chunk.subarray(at, at + ZSTD_STEP));
      yield* done.splice(0);
    }
  }
  decoder.push(new Uint8Array(), true);
  yield* done;
}

async function* toUtf8(chunks: Chunks, encoding: string): Chunks {
  const decoder = new TextDecoder(encoding, { fatal: true });
  for await (const chunk of chunks) yield new TextEncoder().encode(decoder.decode(chunk, { stream: true }));
  decoder.decode();
}

interface Wrapping {
  kind: string;
  marks: string[];
  open(chunks: Chunks): Chunks;
}

export const WRAPPINGS: Wrapping[] = [
  { kind: "gzip", marks: ["\x1f\x8b"], open: gunzip },
  { kind: "Zstandard", marks: ["\x28\xb5\x2f\xfd", "\x50\x2a\x4d\x18"], open: unzstd },
  { kind: "UTF-16", marks: ["\xff\xfe"], open: (chunks) => toUtf8(chunks, "utf-16le") },
  { kind: "UTF-16", marks: ["\xfe\xff"], open: (chunks) => toUtf8(chunks, "utf-16be") },
];

const UNPACK = "Unpack it, and name the files or the folder.";

/** What the file is, and what to do. The first that matches counts. */
const REFUSALS: [RegExp, string][] = [
  [
    /^version https:\/\/git-lfs/,
    "is a Git LFS pointer, and holds no data. Fetch the file with git lfs pull.",
  ],
  [/^PK\W\W.*(\[Content_Types\]|xl\/|docProps\/|opendocument)/s, "is an office file. Save it as CSV UTF-8."],
  [/^\xd0\xcf.\xe0/s, "is an Excel workbook. Save it as CSV UTF-8."],
  [/^PK[^ -~]{2}/, `is a zip archive. ${UNPACK}`],
  [/^.{257}ustar[\0 ].{0,2}\0/s, `is a tar archive. ${UNPACK}`],
  [/^BZh\d1AY/, `is compressed with bzip2. ${UNPACK}`],
  [/^\xfd7zXZ/, `is compressed with xz. ${UNPACK}`],
  [/^[^ -~]"M[^ -~]/, `is compressed with LZ4. ${UNPACK}`],
  [/^7z\xbc\xaf/, `is a 7-Zip archive. ${UNPACK}`],
  [/^(ARROW1|\xff{4})/, "is an Arrow file. Save the dataset with to_parquet() or to_json()."],
  [/^SQLite format/, "is an SQLite database. Export its table as CSV or JSON."],
  [/^\x80[^ -~]/, "is a Python pickle. Save the dataset as JSON Lines or Parquet."],
  [/^\s*<(!doctype html|html)/i, "is a web page. Download the raw file, and not the page that shows it."],
  [/^(\0*[^\0]\0+){4}/, "is UTF-32, or UTF-16 with no byte order mark. Save it as UTF-8."],
];

export function refuseOtherFormats(name: string, head: Uint8Array): void {
  const mark = markOf(head);
  const [, refusal] = REFUSALS.find(([pattern]) => pattern.test(mark)) ?? [];
  if (refusal) throw new Error(`${name} ${refusal}`);
}
