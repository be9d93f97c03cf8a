/** The metadata at the start of a GGUF file. The weights behind it are never read. */
import type { ModelFile } from "../../hub/file.ts";
import { advice } from "../../host/environment.ts";
import { loadGgufReader } from "../../host/packages.ts";
import { toBytes, toText } from "../utf8.ts";

export type Metadata = Record<string, unknown>;

const TOKENS = "tokenizer.ggml.tokens";

function readRange(file: ModelFile, from: number, to: number): Uint8Array {
  const bytes = new Uint8Array(Math.max(0, Math.min(to, file.size) - from));
  for (let done = 0; done < bytes.length;) {
    const count = file.read(bytes.subarray(done), from + done);
    if (!count) break;
    done += count;
  }
  return bytes;
}

export async function readMetadata(file: ModelFile): Promise<Metadata> {
  // @huggingface/gguf reads by HTTP range requests, so answer those from the local file.
  const fetch = (_url: unknown, request?: RequestInit) => {
    const [from, to] = new Headers(request?.headers).get("range")!.match(/\d+/g)!.map(Number);
    return Promise.resolve(new Response(readRange(file, from, to + 1).buffer as ArrayBuffer));
  };
  try {
    const gguf = loadGgufReader();
    const start = toText(readRange(file, 0, 24));
    if (start.startsWith("version https://git-lfs")) {
      throw new Error(`it is a Git LFS pointer. ${advice("Run `git lfs pull`", "Download the file itself")}`);
    }
    if (!start.startsWith("GGUF")) {
      throw new Error("it does not start with GGUF. Give a model that llama.cpp can load");
    }
    const cut = `its header is cut or damaged, in a file of ${file.size} bytes. Download or convert it again`;
    const { metadata, tensorInfoByteRange: [, end] } = await gguf("http://file", { fetch }).catch(
      (cause) => {
        throw new Error(`${cut} (${cause.message})`);
      },
    );
    // Past the end of a file, the library reads zeros.
    if (end > file.size) throw new Error(cut);
    restoreMarks(metadata, readRange(file, 0, end));
    return metadata;
  } catch (cause) {
    throw new Error(`${file.name} cannot be used: ${(cause as Error).message}.`, { cause });
  } finally {
    file.close();
  }
}

/** The library drops U+FEFF from the start of a string, as a byte order mark. In a token or a merge it is text. */
function restoreMarks(metadata: Metadata, header: Uint8Array): void {
  const view = new DataView(header.buffer);
  const littleEndian = header[4] !== 0;
  for (const key of [TOKENS, "tokenizer.ggml.merges"]) {
    const strings = metadata[key];
    if (!Array.isArray(strings)) continue;
    // After the key come the value's type (4 bytes), its items' type (4 bytes) and their count (8 bytes).
    const name = toBytes(key);
    const isKey = (_: number, at: number) =>
      at >= 8 && header[at] === name[0] && name.every((byte, i) => header[at + i] === byte) &&
      Number(view.getBigUint64(at - 8, littleEndian)) === name.length;
    let at = header.findIndex(isKey) + name.length + 16;
    for (const i of strings.keys()) {
      const length = Number(view.getBigUint64(at, littleEndian));
      at += 8;
      if (length >= 3 && header[at] === 0xef && header[at + 1] === 0xbb && header[at + 2] === 0xbf) {
        strings[i] = `\ufeff${strings[i]}`;
      }
      at += length;
    }
  }
}
