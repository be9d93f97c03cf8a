// The Chinese pages take the slow outputs from the English run, but only where those are truly theirs.
import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { createMessage } from "../../../scripts/kernel/wire.ts";
import { readNotebook } from "../../../scripts/verify/notebook.ts";
import { plainText } from "../../../scripts/verify/outputs.ts";
import { replay } from "../../../scripts/verify/replay.ts";
import { replayTranslation } from "../../../scripts/verify/translation.ts";
import { writeNotebook } from "../../support/command.ts";
import { withFolder } from "../../support/inputs.ts";

/** A kernel whose every cell prints the name of the run. */
async function replayAs(text, notebooks, skipGeneration) {
  const request = (_, __, { onMessage }) => {
    onMessage(createMessage("stream", { name: "stdout", text }));
    return { status: "ok" };
  };
  const options = { start: () => ({ request, stop() {} }), skipGeneration, onCell() {} };
  const replays = await Promise.all(notebooks.map((notebook) => replay(notebook, options)));
  return { replays, results: { skip_generation: skipGeneration } };
}

test("cells that need weights run once, unless the translation gives them other input", () =>
  withFolder(async (folder) => {
    const write = (name, first, last) =>
      writeNotebook(join(folder, name), [first, { code: "generate()", tags: ["weights"] }, last]);
    const lessons = ["a", "b", "c"].map((name) =>
      readNotebook(write(`${name}.ipynb`, 'openLesson(); "Hi"; // Ask', '"Bye"'))
    );
    write("zh/a.ipynb", 'openLesson({ language: "zh" }); "Hi"; // 提问', '"再见"');
    write("zh/b.ipynb", 'openLesson({ language: "zh" }); "你好"; // 提问', '"Bye"');
    const { replays } = await replayTranslation(
      await replayAs("en", lessons, false),
      (...args) => replayAs("zh", ...args),
    );
    const shown = replays.map(({ notebook, outputs }) =>
      notebook.cells.map((cell) => plainText(outputs.get(cell))).join()
    );
    assert.deepEqual(shown, ["zh,en,zh", "zh,zh,zh", "en,en,en"]);
    assert.deepEqual(replays[0].outcome.cells.map(({ status }) => status), ["pass", "pass", "pass"]);
  }));
