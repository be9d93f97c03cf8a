import assert from "node:assert/strict";
import { test } from "node:test";
import { probabilities } from "../../../lib/mod.ts";
import { expOfNegative } from "../../../lib/core/model/exponential.ts";
import { draw, likeliest, seededRandom } from "../../../lib/core/model/sampling.ts";
import { seeded } from "../../support/random.ts";
import { fixture } from "./tiny.ts";

test("temperature, top-k and top-p give the distribution of Python's logits processors", () => {
  for (const { scores, options, probabilities: expected } of fixture("filters")) {
    const actual = probabilities(scores, options);
    const same = expected.every((share, id) => Math.abs(actual[id] - share) <= share * 2e-5);
    assert.ok(same, `${JSON.stringify(options)} on [${scores}] gave [${actual}], not [${expected}]`);
  }
});

test("softmax's exponential has eleven of Math.exp's digits, and passes a NaN on", () => {
  for (let x = 0; x > -104; x -= 0.00137) {
    assert.ok(Math.abs(expOfNegative(x) / Math.exp(x) - 1) < 1e-11, `at ${x}`);
  }
  assert.deepEqual([0, -105, -Infinity, NaN].map(expOfNegative), [1, 0, 0, NaN]);
});

test("the scores that probabilities is given stay as they were", () => {
  const scores = Float32Array.of(1, 2, -Infinity);
  assert.deepEqual([...probabilities(scores, { temperature: 2, top_k: 1 })], [0, 1, 0]);
  assert.deepEqual([...scores], [1, 2, -Infinity]);
});

test("scores that make no distribution are refused", () => {
  for (const scores of [[], [NaN, 1], [-Infinity], [Infinity, 0], [[1, 2]], "12", undefined]) {
    assert.throws(() => probabilities(scores), /scores is .* Use one row of scores/);
  }
  assert.throws(() => probabilities([1, 2], { temperature: 1e-50 }), /temperature is 1e-50/);
});

test("the likeliest tokens are those that a full sort puts first", () => {
  const random = seeded(1);
  for (let round = 0; round < 200; round++) {
    const scores = new Float32Array(60).map(() => random.below(20));
    const count = random.below(70);
    const sorted = [...scores.keys()].sort((a, b) => scores[b] - scores[a]);
    assert.deepEqual(likeliest(scores, count), sorted.slice(0, count));
  }
});

test("the first draws of neighbouring seeds follow the probabilities, and never hit a removed token", () => {
  const shares = Float32Array.of(0, 0.1, 0.6, 0, 0.3, 0);
  const counts = [0, 0, 0, 0, 0, 0];
  for (let seed = 0; seed < 10_000; seed++) counts[draw(shares, seededRandom(seed)())]++;
  shares.forEach((share, id) => assert.ok(Math.abs(counts[id] / 10_000 - share) <= share * 0.1, `${counts}`));
  assert.deepEqual([0, 1 - 2 ** -53].map((chance) => draw(Float32Array.of(0, 0.4, 0.5999, 0), chance)), [
    1,
    2,
  ]);
});

test("a seed's numbers are SplitMix64's published ones", () => {
  const random = seededRandom(0);
  for (const bits of [0xe220a8397b1dcdafn, 0x6e789e6aa1b965f4n]) {
    assert.equal(random(), Number(bits >> 11n) / 2 ** 53);
  }
});
