// Replies as models write them, which is not always as their templates do.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { parseResponse, render } from "../../../lib/mod.ts";
import { assistant, calling, qwen, tool, user } from "../../support/chat.ts";
import { templateText } from "../../support/corpus.ts";
import { needsShared, ROOT } from "../../support/inputs.ts";

const properties = {
  port: { type: "string" },
  days: { type: "integer" },
  berth: { enum: ["12", "14"] },
  note: { anyOf: [{ type: "string" }, { type: "null" }] },
  boat: { $ref: "#/$defs/Boat" },
};
const parameters = { type: "object", properties, $defs: { Boat: { type: "object" } } };
const tools = [{ type: "function", function: { name: "tide", description: "Tides.", parameters } }];
const sample = (name) => readFileSync(`${ROOT}/data/samples/templates/${name}.jinja`, "utf8");
const [JSON_TAGS, XML, PYTHON] = ["json", "xml", "python"].map((name) => sample(`tools-${name}`));

/** The content, each call's arguments, and the kinds of problem. */
function read(chat_template, text, options = {}) {
  const { message, problems } = parseResponse(qwen, text, { chat_template, tools, ...options });
  return [
    message.content,
    (message.tool_calls ?? []).map((call) => call.function.arguments),
    problems.map(({ kind }) => kind),
  ];
}
const OBAN = ["", [{ port: "Oban", days: 2 }], []];
const CALL = '<tool_call>{"name": "tide", "arguments": {"port": "Oban", "days": 2}}</tool_call>';

test("whitespace, quotes and the order of keys are the model's own", () => {
  for (
    const [template, text] of [
      [
        JSON_TAGS,
        '\n<tool_call>\r\n{\n "arguments":{"days":"2","port":"\\u004fban"},\n "name":"tide"\n}\n\n</tool_call>\n',
      ],
      [
        JSON_TAGS,
        '<tool_call>{"name": "tide", "arguments": "{\\"port\\": \\"Oban\\", \\"days\\": 2}"}</tool_call>',
      ],
      [XML, "<call=tide><arg=port>Oban</arg>\n\n  <arg = days>\n2\n</arg></call >"],
      [PYTHON, '<|python_tag|> [ tide( port = "Oban",days=2 ) ]'],
      [PYTHON, "<|python_tag|>[tide(port='Oban', days=2)]"],
    ]
  ) assert.deepEqual(read(template, `${text}<|im_end|><|endoftext|>`), OBAN, text);
});

test("bare text is typed by the schema, and a guess is named", () => {
  const call = (pairs) =>
    `<call=tide>${Object.entries(pairs).map(([key, value]) => `<arg=${key}>${value}</arg>`).join("")}</call>`;
  assert.deepEqual(
    read(XML, call({ port: "007", days: "007", berth: "12", note: "null", boat: "{'a': True}" })),
    [
      "",
      [{ port: "007", days: 7, berth: "12", note: null, boat: { a: true } }],
      [],
    ],
  );
  assert.deepEqual(read(XML, call({ port: "007", days: "7" }), { tools: null }), ["", [{
    port: "007",
    days: 7,
  }], ["ambiguous_argument"]]);
  assert.deepEqual(read(XML, call({ days: "many" })), ["", [{ days: "many" }], ["wrong_type"]]);
});

test("a call that is cut or malformed is named, and its text is kept", () => {
  for (let length = 1; length < CALL.length; length++) {
    const cut = CALL.slice(0, length);
    assert.deepEqual(read(JSON_TAGS, `Aye.${cut}`), [`Aye.${cut}`, [], ["cut_call"]]);
    assert.deepEqual(read(JSON_TAGS, CALL + cut), [cut.trimEnd(), OBAN[1], ["cut_call"]]);
  }
  for (
    const bad of [
      "<tool_call>tide(port)</tool_call>",
      '<tool_call>{"name": "tide", "args": {}}</tool_call>',
      '{"name": "tide"}',
    ]
  ) {
    assert.deepEqual(read(JSON_TAGS, `${bad}<|im_end|>`), [bad, [], ["bad_call"]]);
  }
  assert.deepEqual(read(JSON_TAGS, `<tool_call>{]</tool_call>${CALL}<|im_end|>`), [
    "<tool_call>{]</tool_call>",
    OBAN[1],
    ["bad_call"],
  ]);
});

test("prose that speaks of a marker or a tool is content", () => {
  for (const text of ["Write <tool_call> before a call.", "I will ask tide, then answer.", "  indented\n"]) {
    assert.deepEqual(read(JSON_TAGS, `${text}<|im_end|>`), [text, [], []]);
  }
  assert.deepEqual(read(JSON_TAGS, "Aye.<|im_end|>\n<|im_start|>user\nHi")[2], ["stray_marker"]);
});

test("the prefix may have opened the reasoning, or begun the answer", () => {
  const parse = (text, messages, options) =>
    parseResponse(qwen, text, { prefix: render(qwen, messages, options).text });
  const open = { add_generation_prompt: true };
  assert.deepEqual(parse("<think>\nhm\n</think>\n\nAye.<|im_end|>", [user("<think>")], open), {
    message: assistant("Aye.", { reasoning_content: "hm" }),
    problems: [],
  });
  assert.deepEqual(
    parse("Aye.", [user("Q"), calling({}), tool("R")], { ...open, enable_thinking: false }).message,
    assistant("Aye."),
  );
  assert.deepEqual(
    parse(" bowline.", [user("Q"), assistant("The")], { continue_final_message: true }).message,
    assistant("The bowline."),
  );
  assert.deepEqual(
    parseResponse(qwen, "hm\n</think>\n\nAye.", { prefix: "<|im_start|>assistant\n<think>\n" }).message,
    assistant("Aye.", { reasoning_content: "hm" }),
  );
  const cut = parseResponse(qwen, `Perhaps ${CALL}`, { prefix: "<|im_start|>assistant\n<think>\n" });
  assert.deepEqual(cut.message, assistant("", { reasoning_content: `Perhaps ${CALL}` }));
  assert.deepEqual(cut.problems.map(({ kind }) => kind), ["cut_reasoning"]);
});

test("a refused format is told from a template that writes broken JSON, and from one that loses text", () => {
  assert.deepEqual(read(sample("chatml"), CALL), [CALL, [], ["unknown_format"]]);
  const writing = (call) =>
    `{% for m in messages %}<|im_start|>{{ m.role }}\n{% for c in m.tool_calls %}{% set f = c.function %}<c>${call}</c>` +
    "{% else %}{{ m.content }}{% endfor %}<|im_end|>{% endfor %}{{ '<|im_start|>assistant\\n' if add_generation_prompt }}";
  const printed = writing('{"name": "{{ f.name }}", "arguments": {{ f.arguments }}}');
  assert.deepEqual(read(printed, `<c>{"name": "tide", "arguments": {'port': 'Oban'}}</c>`), ["", [{
    port: "Oban",
  }], ["arguments_not_json"]]);
  const unescaped = writing(
    '{{ f.name }} { {% for k, v in f.arguments.items() %}"{{ k }}": "{{ v }}"{{ "," if not loop.last }}{% endfor %} }',
  );
  assert.deepEqual(read(unescaped, '<c>tide { "port": "a"b" }</c><|im_end|>')[2], ["arguments_not_json"]);
  assert.deepEqual(read(writing("{{ f.name }}:{{ f.arguments.values() | join }}"), "<c>tide:Oban</c>")[2], [
    "unknown_format",
  ]);
  assert.deepEqual(read(writing("{{ f | tojson }}"), 'Aye.<c>{"name": "tide", "arguments": {}}</c>'), [
    "Aye.",
    [{}],
    ["no_round_trip"],
  ]);
});

test("nothing that a model wrote is lost or swallowed without a problem", () => {
  const tagged = (json) => `<tool_call>${json}</tool_call>`;
  for (
    const [template, text, kind] of [
      [JSON_TAGS, tagged('{"name": "tide", "arguments": {"port": "Oban"}, "days": 2}'), "bad_call"],
      [JSON_TAGS, tagged('{"name": "tide", "arguments": {"port": "Oban", "port": "Brest"}}'), "bad_call"],
      [JSON_TAGS, tagged('{"name": "", "arguments": {}}'), "bad_call"],
      [JSON_TAGS, CALL + CALL.replace("<tool_call>", ""), "bad_call"],
      [XML, "<call=tide><arg=port>Oban<arg=days>2</arg></call>", "stray_marker"],
      [XML, "<call=tide><arg=port>Oban</arg><call=tide><arg=port>Brest</arg></call>", "stray_marker"],
    ]
  ) assert.deepEqual(read(template, `${text}<|im_end|>`)[2], [kind], text);
  const siblings = tagged(
    '{"type": "function", "name": "tide", "arguments": {"boat": {"a": {"b": 1}, "b": 2}}}',
  );
  assert.deepEqual(read(JSON_TAGS, siblings), ["", [{ boat: { a: { b: 1 }, b: 2 } }], []]);
});

/** A template that writes each call so, with `f` for its function. */
const formatWith = (call) =>
  "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}{% for c in m.tool_calls %}" +
  `{% set f = c.function %}${call}{% endfor %}<|im_end|>{% endfor %}` +
  "{{ '<|im_start|>assistant\\n' if add_generation_prompt }}";
const eachPair = (pair) => `{% for k, v in f.arguments.items() %}${pair}{% endfor %}`;

test("a call whose arguments are attributes is read", () => {
  const template = formatWith(`<c f="{{ f.name }}"${eachPair(" {{ k }}={{ v | tojson }}")}/>`);
  assert.deepEqual(read(template, '<c f="tide" port="Oban" days=2/><|im_end|>'), OBAN);
});

test("a call in a format that was not learnt is named, though it has no marker", () => {
  const positional = formatWith("CALL {{ f.name }}({{ f.arguments.values() | join(', ') }})");
  assert.deepEqual(read(positional, "CALL tide(Oban, 2)<|im_end|>")[2], ["unknown_format"]);
  assert.deepEqual(read(positional, "The tide (in Oban) is high.<|im_end|>")[2], []);
});

/** The reply that a template writes for one call, without its stop token. */
function replyFor(chat_template, given) {
  const call = { type: "function", function: { name: "tide", arguments: given } };
  const { text } = render(qwen, [user("Q"), assistant("", { tool_calls: [call] })], { chat_template });
  return text.slice(text.indexOf("assistant\n") + "assistant\n".length, text.lastIndexOf("<|im_end|>"));
}

test("in a format without markers, a call is read whole or named, wherever it is cut", () => {
  const commas = '{{ ", " if not loop.last }}';
  for (
    const call of [
      `$ {{ f.name }}${eachPair(" --{{ k }}={{ v | tojson }}")}`,
      `TOOL {{ f.name }}\n${eachPair("{{ k }}: {{ v }}\n")}`,
      `{{ f.name }}\n${eachPair("{{ k }} = {{ v }}\n")}`,
      `{{ f.name }}(${eachPair(`{{ k }}={{ v | tojson }}${commas}`)})`,
      `use {{ f.name }} with ${eachPair(`{{ k }} as {{ v }}${commas}`)}{{ "nothing" if not f.arguments }}`,
      `GET /{{ f.name }}?${eachPair("{{ k }}={{ v }}{{ '&' if not loop.last }}")}`,
      `({{ f.name }}${eachPair(" :{{ k }} {{ v | tojson }}")})`,
      "Action: {{ f.name }}\nAction Input: {{ f.arguments | tojson }}",
      "{{ f.name }} {{ f.arguments | tojson }}",
      "{{ f | tojson }}",
      "```json\n{{ f | tojson }}\n```",
      "{{ f.arguments | tojson }} -> {{ f.name }}",
      "CALL {{ f.name }}({{ f.arguments.values() | join(', ') }})",
    ]
  ) {
    const [template, given] = [formatWith(call), { port: "Oban", days: 20 }];
    const whole = replyFor(template, given);
    const cuts = Array.from(whole, (_, i) => whole.slice(0, i + 1));
    for (const text of [...cuts, `${whole}<|im_end|>`].flatMap((one) => [one, `Let me look.\n${one}`])) {
      const [, calls, kinds] = read(template, text);
      if (!kinds.length) assert.deepEqual(calls, [given], `${call}: ${text}`);
    }
    for (const text of ["The tide is high.", "High at 6", "Ask at the port"]) {
      assert.deepEqual(read(template, text), [text, [], []], call);
    }
  }
});

test("a value that the template encodes in a way of its own is read right or named", () => {
  for (
    const [encoded, given] of [
      ["v | replace('\\n', '<br>')", { port: "Oban\nBrest" }],
      ["v | replace('\\n', '\\\\n')", { port: "Oban\nBrest" }],
      ["v | replace(' ', '_')", { port: "Port Ellen" }],
      ["v | replace(';', ',')", { port: "Oban;Brest" }],
      ["v | string | indent(2)", { port: "Oban\nBrest" }],
      ["v | string | urlencode", { port: "Port Ellen" }],
      ["'~' if v is none else v", { note: null }],
      ["v | replace('\"', '\"\"')", { port: 'the "Bay"' }],
    ]
  ) {
    const template = formatWith(
      `<call={{ f.name }}>${eachPair(`<arg={{ k }}>{{ ${encoded} }}</arg>`)}</call>`,
    );
    const [, calls, kinds] = read(template, replyFor(template, given));
    if (!kinds.length) assert.deepEqual(calls, [given], encoded);
    assert.deepEqual(
      read(template, replyFor(template, { port: "Oban" })),
      ["", [{ port: "Oban" }], []],
      encoded,
    );
  }
});

test("real models' calls are read, where their templates write them otherwise", needsShared, () => {
  const given = '{"port":"Oban","days":2}';
  for (
    const [name, text] of [
      [
        "trl--gptoss",
        `<|channel|>analysis<|message|>Hm.<|end|><|start|>assistant<|channel|>commentary to=functions.tide <|constrain|>json<|message|>${given}<|call|>`,
      ],
      [
        "trl--deepseekv3",
        `<｜tool▁calls▁begin｜>\n<｜tool▁call▁begin｜>function<｜tool▁sep｜>tide\`\`\`json ${given}\`\`\`<｜tool▁call▁end｜>\n<｜tool▁calls▁end｜>`,
      ],
      ["trl--gptoss", `<|channel|>commentary to=functions.tide<|message|>${given}<|call|>`],
      [
        "trl--llama3_1",
        `<|python_tag|>{"type": "function", "name": "tide", "parameters": ${given}}<|eom_id|>`,
      ],
      ["llamacpp--Mistral-Small-3.2-24B-Instruct-2506", `[TOOL_CALLS]tide[ARGS]${given}`],
      [
        "llamacpp--mistralai-Mistral-Nemo-Instruct-2407",
        `[TOOL_CALLS] [{"name":"tide","arguments":${given}}]`,
      ],
      [
        "llamacpp--Qwen3-Coder",
        "<tool_call><function=tide><parameter=port> Oban </parameter><parameter=days>2</parameter></function></tool_call>",
      ],
      ["trl--lfm2_2_5", '<|tool_call_start|>[tide(port="Oban", days=2)]<|tool_call_end|>'],
      [
        "llamacpp--google-gemma-4-31B-it",
        '<|tool_call>call:tide{port: <|"|>Oban<|"|>, days: 2}<tool_call|><|tool_response>',
      ],
    ]
  ) assert.deepEqual(read(templateText(name), text), OBAN, name);
  const answer = '{"name": "Ann", "age": 3}';
  assert.deepEqual(read(templateText("trl--llama3_1"), `${answer}<|eot_id|>`), [answer, [], []]);
});

test("it names what is wrong with its arguments", () => {
  assert.throws(() => parseResponse(qwen, [1, 2]), /text is a list of 2. Use the decoded reply/);
  assert.throws(() => parseResponse(qwen, "", { prefix: [1] }), /prefix is a list of 1/);
  assert.throws(() => parseResponse(qwen, "", { tools: {} }), /tools is an object/);
});

test("a notation that the reader does not know gives a problem, never other arguments", () => {
  for (
    const [call, text] of [
      [`<c>{{ f.name }}${eachPair("<{{ k }}>{{ v | e }}</v>")}</c>`, "<c>tide<port>A &amp; B</v></c>"],
      [`[{{ f.name }}(${eachPair('{{ k }}="{{ v }}", ')})]`, '[tide(port="Oban", days=2, )]'],
      [
        `<c>{"do": "{{ f.name }}"${eachPair(', "{{ k }}": {{ v | tojson }}')}}</c>`,
        '<c>{"do": "tide", "port": "Oban", "days": 2}</c>',
      ],
    ]
  ) {
    const [, calls, problems] = read(formatWith(call), `${text}<|im_end|>`);
    assert.notDeepEqual(problems, [], `${text} was read as ${JSON.stringify(calls)}`);
  }
});
