// A conversation reaches every template in the form that the template reads, however it was spelt.
import assert from "node:assert/strict";
import { test } from "node:test";
import { applyChatTemplate, readConversation, render, TemplateError } from "../../../lib/mod.ts";
import { templateFormat } from "../../../lib/core/format/template-format.ts";
import { assistant, calling, qwen, system, tool, user } from "../../support/chat.ts";
import { templateNames, templateText } from "../../support/corpus.ts";
import { needsShared } from "../../support/inputs.ts";

const loop = (body) => `{% for m in messages %}<{{ m.role }}>${body}</end>{% endfor %}`;
const eachCall = (body) => loop(`{{ m.content }}{% for c in m.tool_calls %}${body}{% endfor %}`);
const adapted = (messages, chat_template) => render(qwen, readConversation(messages), { chat_template }).text;
const parts = (...texts) => texts.map((text) => ({ type: "text", text }));
const developer = (content) => ({ role: "developer", content });

test("a developer message becomes the system message, unless the template knows the role", () => {
  const messages = [developer(parts("Be ", "brief.")), user("Hi")];
  assert.equal(adapted(messages), render(qwen, [system("Be brief."), user("Hi")]).text);
  assert.equal(adapted(messages, loop("{{ m.content }}")), "<system>Be brief.</end><user>Hi</end>");
  const knowing = loop("{{ '!' if m.role == 'developer' }}{{ m.content }}");
  assert.equal(adapted(messages, knowing), "<developer>!Be brief.</end><user>Hi</end>");
});

test("arguments are written as JSON once, whichever form the template and the row have", () => {
  const json = '{"depth": 2.0, "port": "Oban"}';
  const templates = [
    "{{ c.function.arguments | tojson }}",
    "{{ '' + c.function.arguments }}",
    "{{ c.function.arguments }}",
    "{{ c.function.arguments if c.function.arguments is string }}",
  ];
  for (const body of templates) {
    for (
      const [given, written] of [[json, json], [JSON.stringify(json), json], [{ n: null }, '{"n": null}']]
    ) {
      assert.equal(adapted([calling(given)], eachCall(body)), `<assistant>${written}</end>`, body);
    }
    assert.equal(adapted([calling("")], eachCall(body)), "<assistant>{}</end>", body);
  }
  // Text that is not JSON has no other form.
  assert.equal(adapted([calling("{port")], eachCall(templates[1])), "<assistant>{port</end>");
});

test("reasoning moves to where the template reads it", () => {
  const spellings = [
    ...["reasoning_content", "thinking", "tool_plan"].map((field) => assistant("A", { [field]: "Hm" })),
    assistant("A", { reasoning_content: "Hm", thinking: "Hm" }),
    assistant([{ type: "thinking", thinking: "Hm" }, ...parts("A")]),
  ];
  const templates = [
    "{{ m.thinking }}{{ m.content }}",
    "{{ m.tool_plan }}{{ m.content }}",
    "{% for p in m.content %}{{ p.thinking or p.text }}{% endfor %}",
  ];
  for (const body of templates) {
    for (const reply of spellings) assert.equal(adapted([reply], loop(body)), "<assistant>HmA</end>", body);
  }
});

test("a part's flag still applies when reasoning is put before it as a new part", () => {
  const chat_template = loop("{% for p in m.content %}{{ p.thinking or p.text }} {% endfor %}");
  const content = [{ type: "text", text: "wrong", train: false }, ...parts("right")];
  const conversation = readConversation([user("Q"), assistant(content, { reasoning_content: "Hm" })]);
  const { text, replies: [{ left_out }] } = render(qwen, conversation, { chat_template });
  assert.deepEqual(left_out.map(({ start, end }) => text.slice(start, end)), ["wrong"]);
});

test("a call gets null content where the template looks for that, and data results become JSON", () => {
  const template = loop(
    "{% if m.content is none %}{{ m.tool_calls[0].function | tojson }}{% else %}{{ m.content }}{% endif %}",
  );
  assert.equal(
    adapted([calling({ port: "Oban" }), tool({ high: true })], template),
    '<assistant>{"name": "tide", "arguments": {"port": "Oban"}}</end><tool>{"high": true}</end>',
  );
});

test("a tool's result that is an empty list is written as one", () => {
  assert.match(adapted([user("Q"), calling({}), tool([])]), /<tool_response>\n\[\]\n/);
});

test("an empty answer can be continued after its reasoning became a part", () => {
  const chat_template = loop("{% for p in m.content %}{{ p.thinking or p.text }}|{% endfor %}");
  const conversation = readConversation([assistant("", { reasoning_content: "Hm" })]);
  assert.equal(
    render(qwen, conversation, { chat_template, continue_final_message: true }).text,
    "<assistant>Hm|",
  );
});

test("as_stored shows what a trainer would lose, and the caller's messages never change", () => {
  const messages = [developer("Be brief."), user("Hi"), { ...calling('{"port":"Oban"}'), thinking: "Hm" }];
  const before = structuredClone(messages);
  assert.equal(
    render(qwen, readConversation(messages, { as_stored: true })).text,
    render(qwen, messages).text,
  );
  const conversation = readConversation(messages);
  assert.match(render(qwen, conversation).text, /system\nBe brief[^]*<think>\nHm\n/);
  assert.deepEqual([messages, conversation.messages], [before, before]);
});

test("plain encoding probes nothing, and a plain conversation probes once", () => {
  let renders = 0;
  const count = {
    get n() {
      return ++renders;
    },
    toJSON: () => "counter",
  };
  const options = { chat_template: "{% set n = count.n %}" + loop("{{ m.content }}"), count };
  const messages = [user("Hi"), assistant("Ahoy")];
  const cost = (given) => {
    const start = renders;
    applyChatTemplate(qwen, given, options);
    return renders - start;
  };
  const once = cost(messages);
  assert.ok(once > 0);
  assert.deepEqual([messages, readConversation(messages), readConversation(messages)].map(cost), [
    once,
    2 * once,
    once,
  ]);
});

test("one row's tools do not decide the format for the rows after it", () => {
  const template = "{% for t in tools %}{{ '' + t.function.description }}{% endfor %}" +
    loop("{{ m.content }}");
  const stopWith = (tool) => templateFormat({ template, variables: { tools: [tool] } }).turns.stop;
  assert.equal(stopWith({ function: { name: "a" } }), "</end>");
  assert.equal(stopWith({ function: { name: "a", description: "A." } }), "</end>");
});

const TOOLS = [{
  type: "function",
  function: {
    name: "tide",
    description: "Tides.",
    parameters: {
      type: "object",
      properties: { bay: { type: "string", description: "A bay." } },
      required: [],
    },
  },
}];

/** For each kind of input: the text that has to reach the prompt, and the ways to spell a conversation with it. */
const SPELLINGS = {
  instruction: [
    "Rhyme",
    [system("Rhyme"), developer("Rhyme"), developer(parts("Rhyme"))].map((
      one,
    ) => [one, user("Q")]),
  ],
  question: ["Whither", ["Whither", parts("Whither")].map((content) => [user(content)])],
  reasoning: [
    "Ponder",
    [
      ...["reasoning_content", "thinking", "thought", "tool_plan"].map((field) =>
        assistant("A", { [field]: "Ponder" })
      ),
      assistant([{ type: "thinking", thinking: "Ponder" }, ...parts("A")]),
    ].map((reply) => [user("Q"), reply]),
  ],
  "reasoning before a call": [
    "Ponder",
    ["reasoning_content", "thinking", "tool_plan"].map((
      field,
    ) => [user("Q"), { ...calling({}), [field]: "Ponder" }]),
  ],
  call: [
    "Cadiz",
    [{ bay: "Cadiz" }, '{"bay": "Cadiz"}'].flatMap((given) =>
      ["", null].map((content) => [user("Q"), { ...calling(given), content }])
    ),
  ],
};

test("if a real template writes one spelling as stored, it writes all of them adapted", needsShared, () => {
  const lost = [];
  let compared = 0;
  for (const name of templateNames()) {
    const options = { chat_template: templateText(name), tools: TOOLS, bos_token: "<s>" };
    const textOf = (given) => {
      try {
        return render(qwen, given, { ...options, tokenizer_kwargs: { verbose: false } }).text;
      } catch (error) {
        if (error instanceof TemplateError) return "";
        throw error;
      }
    };
    for (const [kind, [wanted, spellings]] of Object.entries(SPELLINGS)) {
      const isWhole = (text) =>
        text.includes(wanted) && !/\\"bay\\"|'bay': 'Cadiz'|['"]type['"]: ['"]t(ext|hink)/.test(text);
      if (!spellings.some((messages) => isWhole(textOf(messages)))) continue;
      compared++;
      const failing = spellings.findIndex((messages) => !isWhole(textOf(readConversation(messages))));
      if (failing >= 0) lost.push(`${name}: ${kind} ${failing}`);
    }
  }
  assert.deepEqual(lost, []);
  assert.ok(compared > 250, `${compared}`);
});
