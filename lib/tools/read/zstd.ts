/**
 * Zstandard. fzstd decodes it but skips the checksums, so the frames are followed here (RFC 8878, section 3.1) and
 * each one's content is hashed.
 */
import { Decompress } from "fzstd";
import xxhash, { type XXHashAPI } from "xxhash-wasm";
import type { Chunks } from "../../core/host/byte-source.ts";
import { joinBytes } from "./bytes.ts";

const FRAME_MAGIC = 0xfd2fb528;
/** A frame whose number is this, apart from its last four bits, holds no content. */
const SKIPPABLE_MAGIC = 0x184d2a50;
const REPEATED_BYTE_BLOCK = 1;

type FrameChecksum = ReturnType<XXHashAPI["create64"]>;

const littleEndian = (bytes: Uint8Array) => bytes.reduceRight((sum, byte) => sum * 256 + byte, 0);

/** Gives a stream's bytes in pieces of an exact size. */
class ByteReader {
  readonly #chunks: AsyncIterator<Uint8Array>;
  #rest: Uint8Array = new Uint8Array();

  constructor(chunks: Chunks) {
    this.#chunks = chunks[Symbol.asyncIterator]();
  }

  async hasMore(): Promise<boolean> {
    while (!this.#rest.length) {
      const { done, value } = await this.#chunks.next();
      if (done) return false;
      this.#rest = value;
    }
    return true;
  }

  async take(size: number): Promise<Uint8Array> {
    const pieces: Uint8Array[] = [];
    while (size > 0) {
      if (!await this.hasMore()) throw new Error("unexpected end of file");
      const piece = this.#rest.subarray(0, size);
      this.#rest = this.#rest.subarray(piece.length);
      size -= piece.length;
      pieces.push(piece);
    }
    return joinBytes(pieces);
  }
}

/** Reads one frame after its magic number. One block is decoded at a time, which gives at most 128 KiB. */
async function* readFrame(reader: ByteReader, magic: Uint8Array, hash: FrameChecksum): Chunks {
  const [flags] = await reader.take(1);
  const isSingleSegment = (flags >> 5) & 1;
  const hasChecksum = (flags >> 2) & 1;
  const sizeBytes = [isSingleSegment, 2, 4, 8][flags >> 6];
  const fields = await reader.take(1 - isSingleSegment + [0, 1, 2, 4][flags & 3] + sizeBytes);
  const statedSize = littleEndian(fields.subarray(fields.length - sizeBytes)) + (sizeBytes === 2 ? 256 : 0);

  const blocks: Uint8Array[] = [];
  let size = 0;
  const decoder = new Decompress((bytes) => {
    if (hasChecksum) hash.update(bytes);
    size += bytes.length;
    blocks.push(bytes.slice());
  });
  decoder.push(joinBytes([magic, Uint8Array.of(flags), fields]));
  for (let isLast = false; !isLast;) {
    const header = await reader.take(3);
    const bits = littleEndian(header);
    isLast = Boolean(bits & 1);
    const body = await reader.take(((bits >> 1) & 3) === REPEATED_BYTE_BLOCK ? 1 : bits >> 3);
    yield* blocks.splice(0);
    decoder.push(joinBytes([header, body]));
  }
  const checksum = await reader.take(hasChecksum * 4);
  decoder.push(checksum, true);
  if (hasChecksum && littleEndian(checksum) !== Number(BigInt.asUintN(32, hash.digest()))) {
    throw new Error("its checksum does not match");
  }
  if (sizeBytes && size !== statedSize) throw new Error(`it holds ${size} bytes, and states ${statedSize}`);
  yield* blocks;
}

export async function* unzstd(chunks: Chunks): Chunks {
  const { create64 } = await xxhash();
  const reader = new ByteReader(chunks);
  while (await reader.hasMore()) {
    const magic = await reader.take(4);
    const number = littleEndian(magic);
    if (number === FRAME_MAGIC) yield* readFrame(reader, magic, create64());
    else if (number - number % 16 === SKIPPABLE_MAGIC) await reader.take(littleEndian(await reader.take(4)));
    else throw new Error("other data follows a frame");
  }
}
