/** Damage that shows in a file's own bytes, for when there is no hash to compare with. */
import type { ModelFile } from "./file.ts";

/** The safetensors format allows no longer header. */
const MAX_HEADER_BYTES = 100e6;

function bytesAt(file: ModelFile, at: number, length: number): Uint8Array {
  const bytes = new Uint8Array(Math.min(length, file.size - at));
  // In a browser, one read may return only a part.
  for (let done = 0, count = 1; count > 0 && done < bytes.length; done += count) {
    count = file.read(bytes.subarray(done), at + done);
  }
  file.close();
  return bytes;
}

const textAt = (file: ModelFile, at: number, length: number): string =>
  new TextDecoder().decode(bytesAt(file, at, length));

/** Such as a network's sign-in page. */
export function isWebPage(file: ModelFile): boolean {
  return /^\s*<(!doctype html|html)\b/i.test(textAt(file, 0, 64));
}

/** Whether a file of this name shows by its format where it must end. A template does not. */
export const showsItsEnd = (name: string): boolean => /\.(json|safetensors)$/.test(name);

function isCutJson(file: ModelFile): boolean {
  // Parsing a large tokenizer.json at each load would be slow. An indented one has only its last brace at the margin.
  if (/\n}\s*$/.test(textAt(file, Math.max(0, file.size - 16), 16)) && file.size > 1e6) return false;
  try {
    JSON.parse(textAt(file, 0, file.size));
    return false;
  } catch {
    return true;
  }
}

function isCutSafetensors(file: ModelFile): boolean {
  if (file.size < 8) return true;
  const headerBytes = Number(new DataView(bytesAt(file, 0, 8).buffer).getBigUint64(0, true));
  if (headerBytes > MAX_HEADER_BYTES) return false; // It is no safetensors file, as the loader will say.
  if (file.size < 8 + headerBytes) return true;
  const ends = textAt(file, 8, headerBytes).matchAll(/"data_offsets"\s*:\s*\[\s*\d+\s*,\s*(\d+)/g);
  return [...ends].some(([, end]) => 8 + headerBytes + Number(end) > file.size);
}

/** Whether the file ends before its format says that it should. */
export function isCut(name: string, file: ModelFile): boolean {
  if (name.endsWith(".json")) return isCutJson(file);
  return name.endsWith(".safetensors") && isCutSafetensors(file);
}
