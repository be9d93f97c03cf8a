/** The one place where a file's bytes become text. */
import { fileAt } from "../host/disk.ts";
import type { ModelFile } from "./file.ts";

/** UTF-8 text, less the byte order mark that Windows editors add. Any other encoding is refused, not garbled. */
export function decodeText(bytes: Uint8Array, name: string): string {
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(bytes);
  } catch (cause) {
    if (!(cause instanceof TypeError)) throw cause;
    const line = new TextDecoder().decode(bytes).split("\ufffd", 1)[0].split("\n").length;
    throw new Error(`${name}, line ${line}: the text is not UTF-8. Save the file as UTF-8.`, { cause });
  }
}

/** The text of a model's file, or of the file at a path. */
export function readText(source: ModelFile | string): string {
  const file = typeof source === "string" ? fileAt(source) : source;
  return decodeText(file.bytes(), file.name);
}
