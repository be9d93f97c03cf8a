import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { constants, gzipSync, zstdCompressSync } from "node:zlib";
import { readRows } from "../../../lib/tools/read/read.ts";
import { seeded } from "../../support/random.ts";
import { fixture, jsonLines, streamOf } from "../support.ts";

async function read(data, chunkSize) {
  const lines = [];
  for await (const rows of readRows(streamOf(data, chunkSize))) {
    for (const { bytes } of rows) lines.push(`${Buffer.from(bytes)}\n`);
  }
  return lines.join("");
}

const zstd = (text) => zstdCompressSync(text, { params: { [constants.ZSTD_c_checksumFlag]: 1 } });
const LINES = jsonLines([{ prompt: "What dose?", completion: "10 mg" }, {
  prompt: "When?",
  completion: "Now",
}]);

for (const [name, whole] of Object.entries({ gzip: gzipSync(LINES), Zstandard: zstd(LINES) })) {
  test(`${name} that is cut or changed anywhere is refused, or reads as the whole file does`, async () => {
    for (let at = 4; at < whole.length; at++) {
      await assert.rejects(read(whole.subarray(0, at)), RegExp(`cannot be read as ${name}`), `cut at ${at}`);
      const result = await read(whole.map((byte, i) => i === at ? byte ^ 8 : byte)).catch((error) => error);
      if (result !== LINES) assert.match(result.message, RegExp(`cannot be read as ${name}`), `byte ${at}`);
    }
  });
}

test("Zstandard is read across blocks, frames and skippable frames, and each checksum counts", async () => {
  const random = seeded(2);
  const rows = Array.from({ length: 300 }, () => ({ prompt: random.text([..."abcdef"], 2000) }));
  const long = jsonLines([...rows, { prompt: "a".repeat(2 ** 19) }]);
  const skippable = Buffer.from([0x5e, 0x2a, 0x4d, 0x18, 2, 0, 0, 0, 7, 7]);
  const frames = [skippable, zstd(long), zstd(""), skippable, zstdCompressSync(LINES)];
  assert.equal(await read(Buffer.concat(frames), 999), long + LINES);
  frames[1][frames[1].length - 1] ^= 1;
  await assert.rejects(read(Buffer.concat(frames)), /checksum does not match/);
});

test("a Parquet page that fails its checksum is refused by its column's name", async () => {
  const bytes = readFileSync(fixture("types.parquet"));
  bytes.write("next", bytes.indexOf("text"));
  await assert.rejects(read(bytes), /checksum of the column blob does not match/);
});
