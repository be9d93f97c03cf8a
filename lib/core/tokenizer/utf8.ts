/** Tokens are compared as UTF-8. A byte order mark is a character like any other here: some tokens start with one. */

const ENCODER = new TextEncoder();
const DECODER = new TextDecoder("utf-8", { ignoreBOM: true });

export function toBytes(text: string): Uint8Array {
  return ENCODER.encode(text);
}

/** Writes a text into `bytes` from `at` on, and returns how many bytes that took. */
export function writeBytes(text: string, bytes: Uint8Array, at: number): number {
  return ENCODER.encodeInto(text, bytes.subarray(at)).written;
}

export function toText(bytes: Uint8Array, from = 0, to = bytes.length): string {
  return DECODER.decode(bytes.subarray(from, to));
}
