/** The hashes that identify files, in hexadecimal. */
import { type Hash, startHash } from "../host/hash.ts";
import type { ModelFile } from "./file.ts";

export function sha256(data: string | Uint8Array): string {
  const hash = startHash("sha256");
  hash.update(typeof data === "string" ? new TextEncoder().encode(data) : data);
  return hash.hex();
}

export function sha256File(file: ModelFile): Promise<string> {
  return file.sha256 ? Promise.resolve(file.sha256) : finish(startHash("sha256"), file);
}

/** The name that git gives a file's content. The hub sends it as the ETag of a small file. */
export function gitBlobId(file: ModelFile): Promise<string> {
  const hash = startHash("sha1");
  hash.update(new TextEncoder().encode(`blob ${file.size}\0`));
  return finish(hash, file);
}

async function finish(hash: Hash, file: ModelFile): Promise<string> {
  const piece = new Uint8Array(1 << 20);
  let paused = Date.now();
  try {
    for (let at = 0;;) {
      const count = file.read(piece, at);
      if (count === 0) return hash.hex();
      hash.update(piece.subarray(0, count));
      at += count;
      // Hashing weights takes seconds, so yield to keep a kernel or a page responsive.
      if (Date.now() - paused < 100) continue;
      await new Promise((resolve) => setTimeout(resolve));
      paused = Date.now();
    }
  } finally {
    file.close();
  }
}
