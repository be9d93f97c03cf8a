import assert from "node:assert/strict";
import { test } from "node:test";
import { decode } from "../../../lib/steps/decode.ts";
import { encode } from "../../../lib/steps/encode.ts";
import { definitionOf, loadFiles } from "./support.ts";

function changed(base, path, value) {
  const definition = definitionOf(base);
  path.slice(0, -1).reduce((part, key) => part[key], definition)[path.at(-1)] = value;
  return { "tokenizer.json": definition };
}

test("a malformed field is refused with its file and its path", async () => {
  const faults = [
    [
      ["post_processor", "special_tokens", "<s>", "ids"],
      [null],
      'post_processor.special_tokens["<s>"].ids[0] is null',
    ],
    [["post_processor", "special_tokens"], {}, 'post_processor.special_tokens lacks "<s>"'],
    [["post_processor", "single", 1, "Sequence", "id"], "C", 'post_processor.single[1].Sequence.id is "C"'],
    [["added_tokens", 1, "lstrip"], "false", 'added_tokens[1].lstrip is "false"'],
    [["added_tokens", 0, "id"], -1, "added_tokens[0].id is -1"],
    [["normalizer", "normalizers", 0, "prepend"], null, "normalizer.normalizers[0].prepend is null"],
    [["normalizer", "normalizers", 1, "pattern"], { Regex: "(" }, "normalizer.normalizers[1].pattern"],
    [["padding"], { direction: 1 }, "padding.direction is 1"],
    ...[-1, 1.5, null, "7", 4e9, [1]].map((
      id,
    ) => [["model", "vocab", "a"], id, 'model.vocab["a"] is not a token ID']),
    ...[["a"], ["a", "b", "c"], "ab", null, [1, 2]].map((
      merge,
    ) => [["model", "merges", 3], merge, "model.merges[3]"]),
  ];
  for (const [path, value, expected] of faults) {
    await assert.rejects(loadFiles(changed("sentencepiece", path, value)), ({ message }) => {
      assert.ok(message.includes(`tokenizer.json cannot be used: ${expected}`), message);
      return true;
    });
  }
});

function* pathsIn(value, path = []) {
  if (path.length > 0) yield path;
  if (typeof value !== "object" || value === null || ["vocab", "merges"].includes(path.at(-1))) return;
  for (const key of Object.keys(value).slice(0, Array.isArray(value) ? 2 : undefined)) {
    yield* pathsIn(value[key], [...path, key]);
  }
}

test("whichever field is spoilt, the file is refused by name or gives real IDs", async () => {
  let refused = 0;
  for (const base of ["sentencepiece", "bytelevel", "wordpiece"]) {
    for (const path of pathsIn(definitionOf(base))) {
      for (const value of [null, "?", [-1]]) {
        const loaded = await loadFiles(changed(base, path, value)).catch((error) => error);
        if (loaded instanceof Error) {
          assert.match(loaded.message, new RegExp(`tokenizer\\.json cannot be used: .*${path[0]}`));
          refused++;
          continue;
        }
        const { input_ids } = encode(loaded, "the <s> tide ☃", { text_pair: "boats" });
        assert.ok(input_ids.every((id) => Number.isInteger(id) && id >= 0), path.join("."));
        assert.doesNotMatch(decode(loaded, input_ids), /null|undefined/, path.join("."));
      }
    }
  }
  assert.ok(refused > 300);
});
