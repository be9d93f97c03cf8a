/** Hashes in JavaScript. `crypto.subtle` cannot take a file in pieces, and a page on plain HTTP has none. */
import { sha1 } from "@noble/hashes/legacy.js";
import { sha256 } from "@noble/hashes/sha2.js";
import { bytesToHex } from "@noble/hashes/utils.js";
import type { Hash } from "../hash.ts";

export function startHash(algorithm: "sha1" | "sha256"): Hash {
  const hash = { sha1, sha256 }[algorithm].create();
  return { update: (bytes) => hash.update(bytes), hex: () => bytesToHex(hash.digest()) };
}
