/** Writes the grammar of a reply that must be JSON or a tool call, in the notation (EBNF) that xgrammar reads. */
import { isRecord, quote } from "../../host/options.ts";
import { stringifyJson } from "../../jinja/json.ts";
import type { Grammar } from "../../model/grammar.ts";
import { sharedStart } from "../markers.ts";
import { after, before, PROBE } from "./framing.ts";
import { type ArgumentFormat, argumentsIn, learnArgument } from "./learn-calls.ts";
import type { ReplyFormat } from "./learn.ts";
import { argumentTypes, propertiesOf, type Schemas } from "./schema.ts";
import { type FunctionCall, probeCall } from "./writer.ts";

type Schema = Record<string, unknown>;

/** A reply is JSON that fits `json`, or is a call of one of `tools`. */
export interface WantedReply {
  json?: Schema;
  tools: Schemas;
}

/** A little whitespace. If it had no limit, a model that wants to write something else could write it for ever. */
const SPACE = "[ \\n]{0,2}";
const CALL_ID = "[a-zA-Z0-9]{9}";

const literal = (text: string) => JSON.stringify(text);
const either = (choices: string[]) => `(${choices.join(" | ")})`;

/** Collects rules. Each method gives an expression that other rules can hold. */
class Rules {
  readonly lines: string[] = [];
  readonly schemas: Record<string, string> = {};

  named(body: string): string {
    const name = `rule${this.lines.length}`;
    this.lines.push(`${name} ::= ${body}`);
    return name;
  }

  json(schema: unknown): string {
    const text = stringifyJson(schema);
    const names = Object.keys(this.schemas);
    const name = names.find((one) => this.schemas[one] === text) ?? `json${names.length}`;
    this.schemas[name] = text;
    return name;
  }

  /** Any text, through the first `closer`. */
  through(closer: string): string {
    return this.named(
      `TagDispatch(stop_eos=false, stop_str=(${literal(closer)}), loop_after_dispatch=false)`,
    );
  }
}

/** A template's text, with the real name and key in place of the probe's. */
function framing(text: string, name: string, key = ""): string {
  const filled = text.split(PROBE.id).map((piece) =>
    piece.replace(new RegExp(`${PROBE.name}|${PROBE.key}`, "g"), (probe) => probe === PROBE.name ? name : key)
  );
  return filled.map(literal).join(` ${CALL_ID} `);
}

/** An argument from the end of its key on. Gives its value, and the texts that are left to follow that. */
function argumentValue(rules: Rules, pair: ArgumentFormat, schema: Schema, key: string) {
  const [lead, more, last] = [pair.before, pair.more, pair.last].map((one) =>
    one.replaceAll(PROBE.key, () => key)
  );
  if (pair.kind === "literal") return { lead, value: rules.json(schema), more, last };
  if (pair.kind === "backslashes" && lead.endsWith('"')) {
    const value = rules.json({ ...schema, type: "string" });
    return { lead: lead.slice(0, -1), value, more: more.slice(1), last: last.slice(1) };
  }
  const choices = ["const" in schema ? [schema.const] : schema.enum ?? []].flat().filter((one) =>
    typeof one === "string"
  );
  if (choices.length) return { lead, value: either(choices.map(literal)), more, last };
  // The value ends at the first marker or sign that both continuations start with.
  const shared = sharedStart(more, last);
  const [closer] = /^\s*(?:<[^<>]*>|\S)/.exec(shared) ?? [];
  if (!closer) {
    return {
      lead,
      value: `[^${literal(more[0] + last[0]).slice(1, -1).replace(/[\]^-]/g, "\\$&")}]*`,
      more,
      last,
    };
  }
  return {
    lead,
    value: rules.through(closer),
    more: more.slice(closer.length),
    last: last.slice(closer.length),
  };
}

type WriteCall = (given: FunctionCall["arguments"]) => string;

/** A call whose arguments each have their own framing. They come in the schema's order. */
function callWithPairs(rules: Rules, write: WriteCall, name: string, tools: Schemas): string {
  const { required, $defs, definitions } = tools.get(name)!;
  // What may follow from some argument on, and whether all of that may be left out.
  let [following, mayEnd] = ["", true];
  for (const [key, schema] of Object.entries(propertiesOf(tools, name)).reverse()) {
    const isRequired = Array.isArray(required) && required.includes(key);
    const stated = argumentTypes(tools, name, key);
    const pair = learnArgument(write, !stated.length || stated.includes("string") ? "string" : stated[0]);
    if (!pair && !isRequired) continue;
    if (!pair) {
      throw new Error(`the way in which this template writes ${quote(key)} of ${quote(name)} is not known`);
    }
    const own = { $defs, definitions, ...isRecord(schema) ? schema : {} };
    const { lead, value, more, last } = argumentValue(rules, pair, JSON.parse(JSON.stringify(own)), key);
    const sequels = [
      ...mayEnd ? [framing(last, name)] : [],
      ...following ? [`${framing(more, name)} ${following}`] : [],
    ];
    const argument = `${literal(key)} ${framing(lead, name)} ${value} ${either(sequels)}`;
    following = rules.named(isRequired || !following ? argument : either([argument, following]));
    mayEnd &&= !isRequired;
  }
  const head = framing(before(write({ [PROBE.key]: PROBE.value }), PROBE.key)!, name);
  return either([...following ? [`${head} ${following}`] : [], ...mayEnd ? [framing(write({}), name)] : []]);
}

function call(rules: Rules, format: ReplyFormat, write: WriteCall, name: string, tools: Schemas): string {
  const style = format.calls!.call;
  if (style.style === "pairs" || (style.style === "named" && style.quoteMarker)) {
    return callWithPairs(rules, write, name, tools);
  }
  const text = write({ [PROBE.key]: PROBE.value });
  const { start, end } = argumentsIn(text)!;
  const { required, ...parameters } = tools.get(name)!;
  const isOpen = ["$ref", "anyOf", "oneOf", "allOf"].some((keyword) => keyword in parameters);
  const schema = {
    ...!isOpen && { properties: {} },
    ...parameters,
    type: "object",
    required: required ?? [],
  };
  return `${framing(text.slice(0, start), name)} ${rules.json(schema)} ${framing(text.slice(end), name)}`;
}

/** The grammar of a whole reply, from its header on. Reasoning before the answer is any text. */
export function replyGrammar(format: ReplyFormat, { json, tools }: WantedReply): Grammar {
  if (tools.size && !format.calls) {
    throw new Error("no format of tool calls could be learnt from this template");
  }
  const rules = new Rules();
  const [open, close] = [format.reasoning?.open.trim(), format.reasoning?.close.trim()];
  const afterReasoning = (text = "") => ((close && after(text, close)) ?? text).trim();

  function answer(reasoning: string): string {
    const write: WriteCall = (given) =>
      afterReasoning(format.write({ reasoning, calls: [probeCall(given)] }));
    const choices = [...tools.keys()].map((name) => call(rules, format, write, name, tools));
    const opener = before(afterReasoning(format.write({ reasoning, content: PROBE.content })), PROBE.content);
    if (json) choices.push(`${literal(opener ?? "")} ${rules.json(json)}`);
    return either(choices);
  }

  const replies = [answer("")];
  // With no opener, any answer could pass for reasoning. So such a block is allowed only where every reply has one.
  if (close && (open || !format.reasoning!.optional)) {
    replies.push(`${literal(open!)} ${rules.through(close)} ${SPACE} ${answer(PROBE.reasoning)}`);
  }
  return {
    rules: [`root ::= ${SPACE} ${either(replies)}`, ...rules.lines].join("\n"),
    schemas: rules.schemas,
  };
}
