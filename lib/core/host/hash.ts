/** The runtime's own hashes, which are several times faster than any in JavaScript. */
import { createHash } from "node:crypto";

export interface Hash {
  update(bytes: Uint8Array): void;
  hex(): string;
}

export function startHash(algorithm: "sha1" | "sha256"): Hash {
  const hash = createHash(algorithm);
  return { update: (bytes) => hash.update(bytes), hex: () => hash.digest("hex") };
}
