// Random templates and conversations, for comparison with Python.

const words = (text) => text.trim().split(/\s+/);

const ATOMS = [
  ...words(`s n f big nothing xs d people tree absent true false none 0 1 2 3 -1 0.5 2.5 1e20 [] {} ()`),
  ...["''", "'a'", "'o'", "' '", "'a b\\nc'", "'<é🌊>'", "'12'", "'name'", "'%s'", "'{}'", "'Ab-cd_E'"],
];
const OPERATORS = [...words("+ + - * / // % ~ ~ == != < <= > >= in and or"), "not in"];
const FILTERS = words(`
  abs batch capitalize center default dictsort e first float forceescape format groupby indent int items join
  last length list lower max min replace reverse round safe select reject selectattr rejectattr slice sort
  string sum title tojson trim truncate unique upper urlencode wordcount wordwrap`);
const TESTS = words(`
  defined none boolean true false integer float number string mapping sequence iterable callable lower upper
  odd even escaped divisibleby eq lt in`);
const METHODS = words(`
  strip lstrip rstrip split rsplit splitlines partition rpartition join replace startswith endswith find rfind
  index count upper lower title capitalize swapcase center ljust zfill removeprefix removesuffix isdigit isalpha
  istitle format get items keys values copy`);

export function randomExpression(random, depth) {
  const { pick, below } = random;
  // Python works out constant expressions ahead of time, by slightly different rules. `n and` prevents that.
  if (depth === 0) return below(2) ? pick(ATOMS.slice(0, 10)) : `(n and ${pick(ATOMS)})`;
  const any = () => randomExpression(random, below(depth));
  const some = (most) => Array.from({ length: below(most + 1) }, any).join(", ");
  const bound = () => pick(["", "", "1", "-1", "2", "-3", "20"]);
  return pick([
    () => `${any()} ${pick(OPERATORS)} ${any()}`,
    () => `(${any()} ${pick(OPERATORS)} ${any()} ${pick(OPERATORS)} ${any()})`,
    () => `(${pick(["not ", "-"])}${any()})`,
    () => `(${any()} if ${any()} else ${any()})`,
    () => `${any()} | ${pick(FILTERS)}`,
    () => `(${any()} | ${pick(FILTERS)}(${some(2)})${pick(["", " | list"])})`,
    () => `(${any()} is ${pick(["", "not "])}${pick(TESTS)}(${below(3) ? "" : any()}))`,
    () => `(${any()}).${pick(METHODS)}(${some(2)})`,
    () => `(${any()} | string).${pick(METHODS)}(${some(2)})`,
    () => `(${any()})[${any()}]`,
    () => `(${any()})[${bound()}:${bound()}:${bound()}]`,
    () => `[${some(3)}]`,
    () => `{${any()}: ${any()}}`,
  ])();
}

export function randomFormat({ pick }) {
  const maybe = (...choices) => pick(["", "", ...choices]);
  const value = pick(
    words("0 7 -42 1234567 big true 0.0 -0.0 0.5 2.5 -2.675 1e-5 99999.95 1200.0 1e16 1e22 'é🌊b'"),
  );
  const size = maybe("1", "8", "13") + maybe(",", "_");
  const precision = maybe(".0", ".1", ".3", ".17");
  return pick([
    `'%${maybe("-", "+", " ", "#", "0", "+0")}${parseInt(size) || ""}${precision}${
      pick([..."sdxXofeEgGr"])
    }' % ${value}`,
    `'{:${maybe("<", "*^", "0>", "=")}${maybe("+", " ")}${maybe("#")}${maybe("0")}${size}${precision}${
      maybe(..."sdxbfeEg%")
    }}'.format(${value})`,
  ]);
}

/** Blocks, assignments and whitespace control, nested at random. */
export function randomBlocks(random, depth) {
  const { pick, below, text } = random;
  const tag = (inside) => `{%${pick(["", "", "-", "+"])} ${inside} ${pick(["", "", "-", "+"])}%}`;
  const body = () => randomBlocks(random, depth - 1);
  const block = (name, header, inside = body()) => tag(`${name} ${header}`) + inside + tag(`end${name}`);
  const name = () => pick(["a", "b", "n"]);
  const leaves = [
    () => text([" ", "\t", "\n", "\r\n", "x", "\u00a0"], 4),
    () => `{{${pick(["", "-"])} ${name()} ${pick(["", "-"])}}}`,
    () => `[{{ ${name()} }}]`,
    () => tag(`set ${name()} = ${pick([`${name()} ~ 1`, "2"])}`),
    () => `{#${pick(["", "-", "+"])} c ${pick(["", "-", "+"])}#}`,
    () => "{{ m(3) if m }}",
  ];
  const jump = () => block("if", `${name()} == 1`, tag(pick(["break", "continue"])));
  const blocks = [
    () =>
      block("if", pick(["true", "false", name()]), body() + pick(["", tag("else"), tag("elif b")]) + body()),
    () =>
      block(
        "for",
        `${name()} in ${pick(["xs", "[]", "[1]", `xs if ${name()} != 3`])}`,
        body() + jump() + tag("else") + body(),
      ),
    () => block("with", `${name()} = ${name()}`),
    () => block("set", name()),
    () => block("filter", "upper"),
    () => block("macro", `m(${name()})`, body().replaceAll("m(3)", "4")),
    () => block("generation", ""),
    () => block("raw", "", text([" ", "\n", "{{"], 4)),
  ];
  return Array.from({ length: below(4) + 1 }, () => pick(depth && below(2) ? blocks : leaves)()).join("");
}

/** A macro or call block whose defaults name variables that are set around it, in it, or not at all. */
export function randomMacro({ pick, below }) {
  const name = () => pick(below(5) ? ["a", "b", "n"] : ["absent", "kwargs", "varargs", "caller"]);
  const shown = (name) => `({{ ${name} is callable or ${name} }})`;
  const block = (tag, header, body) => `{% ${tag} ${header} %}${body}{% end${tag} %}`;
  const some = (make) => Array.from({ length: below(3) }, make).join("");
  const parameters = () =>
    pick([[], ["a"], ["a", "b"], ["b", "a"], ["n", "kwargs"], ["a", "caller"]])
      .map((one) => below(6) ? `${one}=${pick([name(), name(), `${name()} | default(7)`, "8"])}` : one)
      .join(", ");
  const statement = () =>
    pick([
      () => shown(name()),
      () => `{% set ${name()} = ${pick([below(5), name()])} %}`,
      () => block("if", pick(["true", "false"]), `{% set ${name()} = 5 %}`),
      () => block("set", name(), "s"),
      () => block("for", `${name()} in [6]`, shown(name())),
      () => block("with", `${name()} = ${name()}`, shown(name())),
      () => block("macro", `inner(${parameters()})`, shown(name())) + "{{ inner() }}",
      () => block("call", "each()", shown(name())),
    ])();
  const body = some(statement) + shown("a") + shown("b") + some(statement);
  const args = pick(["", "", "", "", "1", "b=2", "1, 2, 3", "z=4"]);
  const each = block("macro", "each()", "{{ caller(*varargs, **kwargs) }}");
  const use = below(3)
    ? `${block("macro", `g(${parameters()})`, body)}${some(statement)}{{ g(${args}) }}{{ g.caller }}`
    : `{% call(${parameters()}) each(${args}) %}${body}{% endcall %}`;
  const inside = some(statement) + use + some(statement);
  const around = pick([
    inside,
    block("for", `${name()} in [3, 4]`, inside),
    block("with", `${name()} = 3`, inside),
    `${block("macro", `outer(${name()}=3)`, inside)}{{ outer() }}`,
  ]);
  return each + some(statement) + around + some(statement);
}

const PHRASES = [
  "",
  " ",
  "\n",
  "Ahoy",
  "é🌊",
  "'",
  '"',
  "\\",
  "<b>&",
  "<think>",
  "</think>",
  "\u0085",
  "\ufeff",
  "{{ x }}",
  "/no_think",
];

export function randomConversation({ pick, below, text }) {
  const phrase = () => text(PHRASES, 4);
  const list = (most, item) => Array.from({ length: below(most + 1) }, item);
  const sometimes = (field, make) => below(3) ? {} : { [field]: make() };
  const data = (depth) =>
    pick([
      phrase,
      () => pick([0, -3, 0.25, 1e-9, true, null]),
      ...depth ? [() => list(2, () => data(depth - 1)), () => object(depth - 1, data)] : [],
    ])();
  const object = (depth, item) =>
    Object.fromEntries(list(3, () => [pick(["a", "B", "items", "type", "é k"]), item(depth)]));
  const schema = (depth) => ({
    type: pick(["string", "integer", "number", "boolean", "array", "object", ["string", "null"]]),
    ...below(4) ? { description: phrase() } : {},
    ...sometimes("enum", () => list(2, phrase)),
    ...sometimes("default", () => data(1)),
    ...depth ? sometimes("items", () => schema(depth - 1)) : {},
    ...depth ? sometimes(pick(["anyOf", "oneOf"]), () => list(2, () => schema(0))) : {},
    ...depth ? sometimes("properties", () => object(depth - 1, schema)) : {},
  });
  const part = () =>
    pick([{ type: "text", text: phrase() }, { type: "text", text: phrase() }, { type: "image" }]);
  const content = () => below(8) ? phrase() : pick([null, list(2, part), object(1, data)]);
  const call = () => ({
    id: "call00001",
    type: "function",
    function: { name: "tide", arguments: below(5) ? object(2, data) : JSON.stringify(object(1, data)) },
  });
  const exchange = () => [
    { role: "user", content: content() },
    ...below(2) ? [] : [
      { role: "assistant", content: content(), tool_calls: [call(), ...list(1, call)] },
      ...list(2, () => ({ role: "tool", tool_call_id: "call00001", name: "tide", content: content() })),
    ],
    { role: "assistant", content: content(), ...sometimes(pick(["reasoning_content", "thinking"]), phrase) },
  ];
  const messages = [
    ...list(1, () => ({ role: pick(["system", "system", "developer"]), content: content() })),
    ...exchange(),
    ...list(1, exchange).flat(),
  ];
  const tool = () => ({
    type: "function",
    function: {
      name: "tide",
      description: phrase(),
      parameters: { type: "object", properties: object(2, schema), required: list(1, () => "a") },
    },
  });
  return {
    messages: messages.slice(0, messages.length - below(2)),
    tools: below(3) ? list(2, tool) : null,
    documents: below(4) ? null : list(2, () => ({ title: phrase(), text: phrase() })),
    add_generation_prompt: below(2) === 0,
    variables: sometimes("enable_thinking", () => below(2) === 0),
  };
}
