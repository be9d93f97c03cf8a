// TRL's own trainers are the reference for pairs, for rows with no template, and for what `fix` writes.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { cpSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { loadTokenizer } from "../../../lib/mod.ts";
import { assistant, calling, qwen, system, tool, user } from "../../support/chat.ts";
import { needsPython, needsShared, PYTHON, QWEN3, ROOT, shared, withFolder } from "../../support/inputs.ts";
import { auditSource, fixRows, fixSource, jsonLines } from "../../tools/support.ts";

/** Each job is a kind, a file and a model's folder. One process serves them all, because TRL is slow to import. */
function askTrl(jobs) {
  const script = join(ROOT, "scripts/dev/reference/trl_trainers.py");
  const { stdout, stderr } = spawnSync(PYTHON, [script, ...jobs.flat()], {
    encoding: "utf8",
    maxBuffer: 2 ** 26,
  });
  assert.match(stdout, /\]\s*$/, stderr);
  return JSON.parse(stdout.trimEnd().split("\n").at(-1));
}

/** A base model: it has no template, and its tokenizer adds a BOS. */
function writeBaseModel(folder) {
  const bos = "<|endoftext|>";
  const [start, text] = [{ SpecialToken: { id: bos, type_id: 0 } }, { Sequence: { id: "A", type_id: 0 } }];
  const special_tokens = { [bos]: { id: bos, ids: [151643], tokens: [bos] } };
  const post_processor = { type: "TemplateProcessing", single: [start, text], pair: [text], special_tokens };
  const definition = JSON.parse(readFileSync(join(QWEN3, "tokenizer.json"), "utf8"));
  const config = { tokenizer_class: "TokenizersBackend", bos_token: bos, eos_token: "<|im_end|>" };
  mkdirSync(folder);
  writeFileSync(join(folder, "tokenizer.json"), JSON.stringify({ ...definition, post_processor }));
  writeFileSync(join(folder, "tokenizer_config.json"), JSON.stringify(config));
  return folder;
}

const ask = user("Name a knot.");
const tools = [{ name: "tide", parameters: { type: "object" } }];
const EXPLICIT = [
  { prompt: [ask], chosen: [assistant("The bowline.")], rejected: [assistant("The spoon.")] },
  {
    prompt: [system("Be brief."), ask, assistant("No."), ask],
    chosen: [assistant("Reef 🚣", { reasoning_content: "Hm." })],
    rejected: [assistant("\nNo.")],
  },
  {
    prompt: [ask],
    chosen: [calling({ port: "Oban" }), tool("6"), assistant("At 6.")],
    rejected: [assistant("")],
    tools,
  },
];
const IMPLICIT = [
  ...EXPLICIT.map(({ prompt, chosen, rejected, tools }) => ({
    chosen: [...prompt, ...chosen],
    rejected: [...prompt, ...rejected],
    tools,
  })),
  { chosen: [ask, assistant("Same.")], rejected: [ask, assistant("Same.")] },
];
const STRINGS = [
  { prompt: "Price: ", chosen: "46 euros", rejected: "$46" },
  { prompt: "The sky is", chosen: " blue.<|im_end|>", rejected: "n't." },
];
const IMPLICIT_STRINGS = [
  { chosen: "Q: Sky? A: It is blue.", rejected: "Q: Sky? A: It is green." },
  { chosen: "Row 🚣", rejected: "Row 🚤 fast" },
  { chosen: "So it is", rejected: "So it is not" },
];
const COMPLETIONS = STRINGS.flatMap(({ prompt, chosen, rejected }) =>
  [chosen, rejected].map((completion) => ({ prompt, completion }))
);

test(
  "pairs, strings and fixed files get the IDs that TRL gives them",
  needsPython,
  () =>
    withFolder(async (folder) => {
      const base = writeBaseModel(join(folder, "base"));
      const bare = { tokenizer: await loadTokenizer(base), no_template: true };
      const shareGpt = [{
        conversations: [{ from: "human", value: "Q" }],
        chosen: { from: "gpt", value: "A" },
        rejected: { from: "gpt", value: "B" },
      }];
      const cases = [
        ["dpo", EXPLICIT, QWEN3],
        ["dpo", IMPLICIT, QWEN3],
        ["dpo", (await fixRows(shareGpt)).rows, QWEN3],
        ["dpo", STRINGS, base, bare],
        ["dpo", IMPLICIT_STRINGS, base, bare],
        ["sft", COMPLETIONS, base, bare],
        ["sft", COMPLETIONS, QWEN3, { no_template: true }],
      ];
      const fileOf = (i) => join(folder, `${i}.jsonl`);
      cases.forEach(([, rows], i) => writeFileSync(fileOf(i), jsonLines(rows)));
      const expected = askTrl(cases.map(([kind, , model], i) => [kind, fileOf(i), model]));
      for (const [i, [, , , options]] of cases.entries()) {
        const { exported } = await auditSource(fileOf(i), options);
        assert.deepEqual(exported.map(({ attention_mask: _, ...ids }) => ids), expected[i], `case ${i}`);
      }
    }),
);

test("SFTTrainer fails on the reasoning set, and takes a step on the fixed one", {
  skip: needsPython.skip || needsShared.skip,
}, () =>
  withFolder(async (folder) => {
    const [original, fixed] = [
      shared("datasets/reason_tool_use_demo_50.jsonl"),
      join(folder, "clean.jsonl"),
    ];
    writeFileSync(fixed, (await fixSource(original)).text);
    const [before, rows, step] = askTrl([["sft", original, QWEN3], ["sft", fixed, QWEN3], [
      "step",
      fixed,
      QWEN3,
    ]]);
    assert.ok(before.error, "The original should fail.");
    const idsOf = (rows) => rows.map(({ input_ids }) => input_ids);
    assert.deepEqual(idsOf(rows), idsOf((await auditSource(fixed)).exported));
    assert.equal(step.moved, true, step.error);
    // A random model guesses evenly among the tokens.
    assert.ok(Math.abs(step.loss - Math.log(qwen.vocab_size)) < 0.2, `${step.loss}`);
  }));

test(
  "TRL's defaults spoil the rows that the audit names, and the printed settings train what it counts",
  needsPython,
  () =>
    withFolder(async (folder) => {
      const marking = join(folder, "marking");
      cpSync(QWEN3, marking, { recursive: true, dereference: true });
      writeFileSync(
        join(marking, "chat_template.jinja"),
        "{% for m in messages %}{{ '<|im_start|>' + m.role + '\\n' }}{% if m.role == 'assistant' %}{% generation %}" +
          "{{ m.content }}<|im_end|>{% endgeneration %}{% else %}{{ m.content }}<|im_end|>{% endif %}{{ '\\n' }}" +
          "{% endfor %}{% if add_generation_prompt %}{{ '<|im_start|>assistant\\n' }}{% endif %}",
      );
      const rows = [
        { messages: [ask, assistant("No."), ask, assistant("The bowline.")] },
        { messages: [ask, assistant("knot ".repeat(1100))] },
        { messages: [user("knot ".repeat(1100)), assistant("Yes.")] },
      ];
      const write = (name, rows) => (writeFileSync(join(folder, name), jsonLines(rows)), join(folder, name));
      const data = write("rows.jsonl", rows);
      const tokenizer = await loadTokenizer(marking);
      const reports = [
        await auditSource(data),
        await auditSource(data, { tokenizer }),
        await auditSource(data, { tokenizer, max_length: 1050 }),
      ];
      const settings = ({ trainer }, dataset) =>
        JSON.stringify(trainer.setups.find((one) => one.dataset === dataset).config);
      const exported = write("ids.jsonl", reports[0].exported);
      const [byDefault, exportByDefault, onExport, onRows, onRowsCut] = askTrl([
        ["{}", data, QWEN3],
        ["{}", exported, QWEN3],
        [settings(reports[0], "export"), exported, QWEN3],
        [settings(reports[1], "rows"), data, marking],
        [settings(reports[2], "rows"), data, marking],
      ]);

      const { summary: [cut], trainer } = reports[0];
      assert.deepEqual([cut.rule, cut.where[0].rows], ["trainer-cuts-reply", [1, 2]]);
      assert.deepEqual(byDefault.map(({ input_ids }) => input_ids.length === 1024), [false, true, true]);
      assert.equal(
        byDefault.filter(({ labels }) => !labels.includes(-100)).length,
        trainer.rows_trained_whole_by_default,
      );
      // The export is cut too, and the row that loses its whole reply is then dropped.
      assert.equal(exportByDefault.length, 2);

      const trainable = ({ exported }) =>
        exported.filter(({ labels }) => labels.some((id) => id !== -100)).map(({ input_ids, labels }) => ({
          input_ids,
          labels,
        }));
      assert.deepEqual([onExport, onRows, onRowsCut], reports.map(trainable));
      assert.deepEqual(reports[1].trainer.setups.flatMap(({ caveats }) => caveats), []);
    }),
);
