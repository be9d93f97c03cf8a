import assert from "node:assert/strict";
import { cpSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { checkTemplate, loadTokenizer } from "../../../lib/mod.ts";
import { describeTemplate } from "../../../lib/core/jinja/render.ts";
import { tokenwalk } from "../../support/command.ts";
import { qwen } from "../../support/chat.ts";
import { templateNames, templateText } from "../../support/corpus.ts";
import {
  needsShared,
  QWEN3,
  ROOT,
  sharedJson,
  sharedText,
  SMOLLM2,
  withFolder,
} from "../../support/inputs.ts";

const SOUND = `{%- for m in messages %}
    {{- '<|im_start|>' + m.role + '\\n' }}
    {{- m.content }}
    {{- '<|im_end|>\\n' }}
{%- endfor %}
{%- if add_generation_prompt %}
    {{- '<|im_start|>assistant\\n' }}
{%- endif %}`;

const inBlock = (text) =>
  `{% if m.role == 'assistant' %}{% generation %}${text}{% endgeneration %}{% else %}${text}{% endif %}`;
const stopping = { ...qwen, stops: { ids: [qwen.eos_token_id], file: "generation_config.json" } };
const errorsOf = (tokenizer, options) =>
  checkTemplate(tokenizer, options).filter(({ severity }) => severity === "error");

/** One edit of the sound template, and the error and line that it earns. */
const FAULTS = [
  ["template-error", 3, "m.content }}", "m.content | }}"],
  ["marker-split", 2, "'<|im_start|>' +", "'<|turn|>' +"],
  ["marker-split", 2, "'<|im_start|>' +", "'<|im_start>' +"],
  ["marker-split", 7, "<|im_start|>assistant", "<|im start|>assistant"],
  ["no-stop-token", 4, "<|im_end|>", ""],
  ["no-stop-token", 3, "'<|im_end|>\\n'", "'' if loop.last else '<|im_end|>\\n'"],
  ["stop-not-listed", 4, "<|im_end|>", "<|endoftext|>"],
  ["generation-prompt-missing", 2, "if add_generation_prompt", "if false"],
  ["generation-prompt-always", 7, "if add_generation_prompt", "if messages"],
  ["generation-prompt-differs", 7, "assistant\\n", "assistant"],
  ["generation-prompt-differs", 7, "assistant\\n", "assistant\\n\\n"],
  ["generation-prompt-differs", 7, "assistant\\n", "model\\n"],
  ["undefined-name", 6, "add_generation_prompt", "add_generation_promt"],
  ["undefined-name", 3, "m.content", "preamble ~ m.content"],
  ["leaked-whitespace", 3, "{{- m.content", "{{ m.content"],
  ["leaked-whitespace", 4, "{%- endfor", "{% endfor"],
  ["leaked-escape", 4, "<|im_end|>\\n", "<|im_end|>\\\\n"],
  ["leaked-escape", 2, "' + m.role + '", "{{ m.role }}"],
  ["input-dropped", 1, "m.content", "m.text"],
  ["input-dropped", 1, "in messages", "in messages[-2:]"],
  ["input-dropped", 1, "in messages", "in messages if m.role != 'system'"],
  ["input-altered", 3, "m.content", "m.content | lower"],
  ["input-altered", 3, "m.content", "m.content | escape"],
  ["input-altered", 3, "m.content", "m.content[:2000]"],
  ["input-altered", 3, "m.content", "m.content | replace('\\n', ' ')"],
  ["input-altered", 3, "m.content", "m.content * 2"],
  ["template-error", 7, "assistant\\n'", "' + assistant"],
  ["stop-twice", 4, "<|im_end|>", "<|im_end|><|im_end|>"],
  ["generation-prompt-missing", 2, "if add_generation_prompt", "if not add_generation_prompt"],
  ["generation-prompt-differs", 8, "{%- endif %}", "{%- endif %}{{ eos_token }}"],
  [
    "generation-prompt-missing",
    2,
    "if add_generation_prompt",
    "if add_generation_prompt and not messages[1]",
  ],
  ["text-after-stop", 4, "<|im_end|>\\n", "<|im_end|>/n"],
  ["text-after-stop", 4, "<|im_end|>\\n", "<|im_end|>n"],
  ["leaked-whitespace", 2, "{{- '<|im_start|>' +", "<|im_start|>{{"],
  ["input-dropped", 1, "in messages", "in messages[-10:]"],
  ["roles-alike", 1, "m.role", "'assistant'"],
  ["generation-block-wrong", 3, "{{- m.content }}", inBlock("{{- m.content }}")],
  [
    "generation-block-wrong",
    3,
    "{{- '<|im_end|>\\n' }}",
    inBlock("{{- '<|im_end|>\\n' }}").replace("{%", "{%-"),
  ],
];

test("a sound template has no findings, and each fault is an error with its line", () => {
  assert.deepEqual(checkTemplate(stopping, { chat_template: SOUND }), []);
  const missed = FAULTS.flatMap(([rule, line, from, to]) => {
    const errors = errorsOf(stopping, { chat_template: SOUND.replace(from, () => to) });
    const found = errors.map((error) => `${error.rule}:${error.line}`);
    return found.includes(`${rule}:${line}`) ? [] : `${to} gives ${found}`;
  });
  assert.deepEqual(missed, []);
});

test("a fault in the branches for tools or reasoning is an error too", () => {
  for (
    const [rule, from, to] of [
      ["undefined-name", "tool_call.name", "tool_call.nmae"],
      ["undefined-name", "message.reasoning_content", "message.reasoning_contnet"],
      ["undefined-name", "enable_thinking is false", "enable_thinkng is false"],
      ["template-error", "tool_call.name", "tool_call.name + 1"],
      ["generation-prompt-missing", "if add_generation_prompt", "if add_generation_prompt and not tools"],
      ["generation-prompt-differs", 'loop.last or (messages[loop.index0 + 1].role != "tool")', "loop.last"],
      ["marker-split", "<think>\\n\\n</think>", "<think>\\n\\n</thnik>"],
      ["marker-unclosed", "\\n</tool_response>", ""],
      ["no-stop-token", "{%- endif %}\n        {{- '<|im_end|>\\n' }}", "{%- else %}<|im_end|>{%- endif %}"],
      ["input-dropped", "{{- messages[0].content + '\\n\\n' }}", ""],
      ["input-dropped", "tool in tools", "tool in tools[:1]"],
      ["input-altered", "tool | tojson", "tool"],
      ["call-unreadable", "'}\\n</tool_call>'", "'\\n</tool_call>'"],
      ["call-unreadable", "arguments | tojson", "arguments | tojson | e"],
    ]
  ) {
    const errors = errorsOf(stopping, { chat_template: qwen.chat_template.replace(from, to) });
    assert.ok(errors.some((error) => error.rule === rule), `${from} as ${to}`);
  }
});

test("the broken templates that users reported are errors, and the sound ones are not", needsShared, () => {
  for (
    const { id, fault, template, template_file, replace = ["", ""] } of sharedJson(
      "cases/broken_templates.json",
    )
  ) {
    const chat_template = template ?? sharedText("templates/templates", template_file).replace(...replace);
    assert.equal(errorsOf(qwen, { chat_template }).length > 0, fault !== null, id);
  }
});

test("a tool call has to be readable from what the template writes", () => {
  const severitiesOf = (call) => {
    const calls = `{%- for c in m.tool_calls %}{{- '<tool_call>' }}${call}{{- '</tool_call>' }}{%- endfor %}`;
    const chat_template = SOUND.replace("{{- m.content }}", `{{- m.content }}${calls}`);
    return checkTemplate(qwen, { chat_template }).filter(({ rule }) => rule === "call-unreadable").map((
      one,
    ) => one.severity);
  };
  assert.deepEqual(severitiesOf("{{ c.function | tojson }}"), []);
  assert.deepEqual(severitiesOf("{{ c.function }}"), ["error"]);
  assert.deepEqual(severitiesOf("{{ c.function.arguments | tojson }}"), ["error"]);
  assert.deepEqual(severitiesOf("{{ c.function.name }}{{ c.function.arguments.values() | join }}"), [
    "warning",
  ]);
});

test("a template's BOS is compared with the tokenizer's", async () => {
  const llama = await loadTokenizer(join(ROOT, "tests/fixtures/tokens/sentencepiece"));
  const rulesWith = (start) =>
    checkTemplate(llama, { chat_template: start + SOUND }).map(({ rule }) => rule).filter((rule) =>
      /bos/.test(rule)
    );
  assert.deepEqual(rulesWith(""), ["bos-missing"]);
  assert.deepEqual(rulesWith("{{ bos_token }}"), ["bos-added-again"]);
  assert.deepEqual(rulesWith("{{ bos_token * 2 }}"), ["bos-twice"]);
});

test("the pinned models' own templates are sound, and Qwen3's rewrites history", async () => {
  assert.deepEqual(checkTemplate(await loadTokenizer(SMOLLM2)), []);
  assert.deepEqual(checkTemplate(qwen).map(({ rule, severity }) => [rule, severity]), [[
    "history-rewritten",
    "note",
  ]]);
});

/** A stand-in for the model that a template came with: a tiny vocabulary, with the template's markers added. */
async function modelFor(template, folder) {
  cpSync(join(ROOT, "tests/fixtures/tokens/bytelevel"), folder, { recursive: true });
  const literals = describeTemplate(template).literals.join("\0");
  const markers = literals.match(/<[^<>\s\0]+>|\[[^[\]\s"{\0]+\]|\[e~\[/g) ?? [];
  const extra_special_tokens = [
    ...markers,
    ..."system user assistant tool".split(" ").map((role) => `<|${role}|>`),
  ];
  const config = JSON.parse(readFileSync(join(folder, "tokenizer_config.json"), "utf8"));
  writeFileSync(
    join(folder, "tokenizer_config.json"),
    JSON.stringify({ ...config, extra_special_tokens, chat_template: template }),
  );
  return await loadTokenizer(folder, { like: "file" });
}

test(
  "no sound stock template gets an error as its model's own",
  needsShared,
  () =>
    withFolder(async (folder) => {
      const failing = [];
      for (const name of templateNames()) {
        const errors = errorsOf(await modelFor(templateText(name), folder));
        failing.push(...errors.map(({ rule }) => `${name}: ${rule}`));
      }
      // Python fails on every reply with that one too.
      assert.deepEqual(failing, ["llamacpp--MiroThinker: template-error"]);
    }),
);

test("check prints each finding with its line, then the features, and exits 1 on an error", () =>
  withFolder(async (folder) => {
    const file = join(folder, "t.jinja");
    writeFileSync(file, SOUND.replace("<|im_end|>", "<|im_ned|>\x1b[2J"));
    const shown = await tokenwalk(["check", "--model", QWEN3, "--template", file]);
    assert.equal(shown.code, 1);
    assert.match(
      shown.output,
      /marker-split.*\n +line 4: .*im_ned.*\n +Did you mean <\|im_end\|>\?[^]*system message +yes/,
    );
    assert.ok(!shown.output.includes("\x1b"));
    const { code, output } = await tokenwalk(["check", "--model", QWEN3, "--json"]);
    const { findings, features } = JSON.parse(output.slice(output.indexOf("{")));
    assert.deepEqual([code, Object.keys(findings[0])], [0, [
      "rule",
      "severity",
      "line",
      "message",
      "remedy",
    ]]);
    assert.ok(features.length > 10);
  }));
