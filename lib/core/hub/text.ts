/** The one place where a file's bytes become text. */
import { fileAt } from "../host/disk.ts";
import { isUtf8 } from "../host/utf8.ts";
import type { ModelFile } from "./file.ts";

const NEWLINE = 0x0a;

/** The bytes themselves, if they are UTF-8. Any other encoding is refused, not garbled. */
export function checkUtf8(bytes: Uint8Array, name: string): Uint8Array {
  if (isUtf8(bytes)) return bytes;
  let line = 1;
  for (let start = 0;; line++) {
    const end = bytes.indexOf(NEWLINE, start);
    if (end < 0 || !isUtf8(bytes.subarray(start, end))) break;
    start = end + 1;
  }
  throw new Error(`${name}, line ${line}: the text is not UTF-8. Save the file as UTF-8.`);
}

/** UTF-8 text, less the byte order mark that Windows editors add. */
export function decodeText(bytes: Uint8Array, name: string): string {
  return new TextDecoder().decode(checkUtf8(bytes, name));
}

/** The text of a model's file, or of the file at a path. */
export function readText(source: ModelFile | string): string {
  const file = typeof source === "string" ? fileAt(source) : source;
  return decodeText(file.bytes(), file.name);
}
