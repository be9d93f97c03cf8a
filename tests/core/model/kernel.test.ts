import assert from "node:assert/strict";
import { test } from "node:test";
import { openKernel } from "../../../lib/core/model/wasm/kernel/kernel.ts";
import { Matrices } from "../../../lib/core/model/wasm/matrices.ts";
import { PagedCache } from "../../../lib/core/model/wasm/paged-cache.ts";
import { seeded } from "../../support/random.ts";

/** A matrix of whole numbers that reach ±127 in every row, so that neither bf16 nor 8 bits change any. */
function wholeMatrix(height, width, valueAt) {
  const rows = Array.from(
    { length: height },
    (_, row) => Float32Array.from({ length: width }, (_, i) => i ? valueAt(row, i) : 127),
  );
  return { rows, dims: [height, width], eachRow: () => rows };
}

const dot = (a, b) => a.reduce((sum, value, i) => sum + value * b[i], 0);

/** The kernel's memory is full of NaN, as an earlier model may have left it. `skipped` bytes are never touched. */
async function withKernel(threads, use, skipped = 0) {
  const earlier = await openKernel(threads);
  earlier.allocate(skipped);
  earlier.words(earlier.allocate(2 ** 22), 2 ** 20).fill(-1);
  earlier.release();
  const kernel = await openKernel(threads);
  assert.equal(kernel, earlier);
  kernel.allocate(skipped);
  try {
    await use(kernel);
  } finally {
    kernel.release();
  }
}

test("the sums of 8-bit weights do not overflow when every number is the largest", () =>
  withKernel(1, (kernel) => {
    for (const width of [516, 517, 4096, 28672]) {
      const x = { dims: [1, width], data: new Float32Array(width).fill(-3) };
      const [{ data }] = new Matrices(kernel, [wholeMatrix(1, width, () => 127)], "q8").multiply(x);
      assert.ok(Math.abs(data[0] / (-3 * 127 * width) - 1) < 1e-6, `${data[0]} at a width of ${width}`);
    }
  }));

for (const format of ["f32", "bf16", "q8"]) {
  test(`a token's product in ${format} has the same bits in any company, while helper threads join in`, () =>
    withKernel(3, async (kernel) => {
      const width = 99;
      const stored = [1000, 7].map((height) =>
        wholeMatrix(height, width, (row, i) => (row * 31 + i * height) % 255 - 127)
      );
      const matrices = new Matrices(kernel, stored, format);
      const tokens = Array.from(
        { length: 9 },
        (_, t) => Array.from({ length: width }, (_, i) => t * Math.sin(i + t)),
      );
      const multiply = (count) =>
        matrices.multiply({ dims: [count, width], data: Float32Array.from(tokens.slice(-count).flat()) });
      const all = multiply(9).map(({ data }) => data.slice());
      stored.forEach(({ rows }, index) =>
        tokens.flatMap((token) => rows.map((row) => dot(row, token))).forEach((expected, i) =>
          assert.ok(
            Math.abs(all[index][i] - expected) < (format === "q8" ? 0.5 : 0.01),
            `${i}: not ${expected}`,
          )
        )
      );
      for (let round = 0; round < 60; round++) {
        await new Promise((resolve) => setTimeout(resolve, 3));
        multiply(1 + round % 9).forEach(({ data }, index) => {
          assert.ok(all[index].slice(-data.length).every((value, i) => value === data[i]));
          data.fill(NaN);
        });
      }
    }, 2 ** 31));
}

test("attention is the softmax of the scores, for any heads, masks and lengths", () =>
  withKernel(3, (kernel) => {
    const random = seeded(5);
    for (const [heads, keyValueHeads, headSize] of [[1, 1, 2], [9, 3, 64], [14, 2, 40], [8, 2, 32]]) {
      const cache = new PagedCache(kernel, { layers: 2, heads, keyValueHeads, headSize }, 2, []);
      const numbers = (count, size) =>
        Array.from({ length: count * headSize }, () => size * (random.below(2001) / 1000 - 1));
      const rows = [0, 1].map((row) => ({
        mask: Array.from({ length: 300 }, (_, token) => Number(token >= 35 * row && random.below(8) > 0)),
        tokens: [],
      }));
      // The fourth pass goes back over tokens that the cache has held, with other numbers.
      for (const [start, count] of [[0, 33], [33, 1], [34, 40], [50, 3], [53, 47], [100, 200]]) {
        cache.truncate(start);
        cache.prepare(rows, count);
        for (const { tokens } of rows) {
          tokens.length = start;
          while (tokens.length < start + count) {
            tokens.push([
              numbers(heads, tokens.length % 9 ? 3 : 90),
              numbers(keyValueHeads, 2),
              numbers(keyValueHeads, 1),
            ]);
          }
        }
        const given = [0, 1, 2].map((part) => ({
          data: Float32Array.from(
            rows.flatMap(({ tokens }) => tokens.slice(start).flatMap((token) => token[part])),
          ),
        }));
        const { data } = cache.attend(1, given);
        cache.length += count;

        const headOf = (all, head) => all.slice(head * headSize, (head + 1) * headSize);
        let at = 0;
        for (const { mask, tokens } of rows) {
          for (let token = start; token < start + count; token++) {
            const seen = tokens.filter((_, index) => index <= token && mask[index]);
            for (let head = 0; head < heads; head++) {
              const [query, group] = [
                headOf(tokens[token][0], head),
                Math.floor(head * keyValueHeads / heads),
              ];
              const shares = seen.map(([, key]) =>
                Math.exp(dot(query, headOf(key, group)) / Math.sqrt(headSize))
              );
              const total = shares.reduce((a, b) => a + b, 0) || 1;
              for (let i = 0; i < headSize; i++, at++) {
                const expected = dot(shares, seen.map(([, , value]) => value[group * headSize + i])) / total;
                if (!(Math.abs(data[at] - expected) < 1e-4)) {
                  assert.fail(`token ${token}: ${data[at]}, not ${expected}`);
                }
              }
            }
          }
        }
        assert.equal(at, data.length);
      }
    }
  }, 2 ** 31));
