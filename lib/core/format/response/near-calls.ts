/**
 * A model often writes a call that is nearly right. This file names what is wrong with it, and guesses the call that
 * was meant. The guess goes on the problem and never into the message, so no program runs it by accident.
 */
import { jsonrepair, JSONRepairError } from "jsonrepair";
import { escapeRegex } from "../../host/regex.ts";
import { isRecord, nearMiss } from "../../host/options.ts";
import { type Message, REASONING_FIELDS, unwrapJson } from "../../messages/messages.ts";
import type { ReplyFormat } from "./learn.ts";
import { toToolCall } from "./message.ts";
import { ASK_AGAIN, type Problem, problem } from "./problems.ts";
import { nextList } from "./read-list.ts";
import { propertiesOf, type Schemas } from "./schema.ts";
import { readValue, tryJson } from "./values.ts";
import type { FunctionCall } from "./writer.ts";

interface Guess {
  call: FunctionCall;
  /** What keeps the text from being that call. */
  fault?: string;
}

/** A guess is made only from this many characters, since it tries several starts. */
const LONGEST = 50_000;
const NAME_FIELDS = ["name", "function", "tool", "tool_name", "function_name", "action"];
const ARGUMENT_FIELDS = ["arguments", "parameters", "args", "params", "input", "action_input"];
const OTHER_FORMAT = "It is written in another format.";

function inOwnFormat(format: ReplyFormat | undefined, text: string, schemas: Schemas) {
  return format?.calls && nextList(format, { text, stopped: true, given: 0 }, 0, true, schemas);
}

function repairJson(text: string): unknown {
  try {
    return tryJson(jsonrepair(text))?.value;
  } catch (error) {
    if (!(error instanceof JSONRepairError || error instanceof RangeError)) throw error;
  }
}

function callInObject(object: Record<string, unknown>): FunctionCall | undefined {
  if (isRecord(object.function)) return callInObject(object.function);
  const nameField = NAME_FIELDS.find((field) => typeof object[field] === "string");
  if (!nameField) return undefined;
  const field = ARGUMENT_FIELDS.find((one) => one in object);
  const { [nameField]: name, [field ?? nameField]: _, type: __, id: ___, ...beside } = object;
  const { value } = unwrapJson(field ? object[field] : {});
  return isRecord(value) ? { name: name as string, arguments: { ...beside, ...value } } : undefined;
}

/** The first declared tool that the text names. */
function toolIn(text: string, schemas: Schemas): string | undefined {
  const names = [...schemas.keys()].map(escapeRegex).join("|") || "(?!)";
  return new RegExp(`(?<![\\w-])(?:${names})(?![\\w-])`).exec(text)?.[0];
}

function fromJson(text: string, schemas: Schemas): Guess | undefined {
  const start = text.indexOf("{");
  if (start < 0) return undefined;
  const read = readValue(text, start);
  const object = read?.value ??
    [repairJson(text.slice(start).replace(/(?:\s*(?:<[^<>]*>|```)){1,4}\s*$/, ""))].flat()[0];
  if (!isRecord(object)) return undefined;
  const fault = read?.isJson ? "Its markers or the names of its fields differ." : "Its JSON is not valid.";
  const name = toolIn(text.slice(0, start), schemas);
  const whole = callInObject(object);
  if (whole && (!name || schemas.has(whole.name))) return { call: whole, fault };
  return name ? { call: { name, arguments: object }, fault } : undefined;
}

/** Reads `tide(port="Oban")`, and `<parameter=port>Oban` with or without its closer. */
function fromPairs(text: string, schemas: Schemas): Guess | undefined {
  const name = toolIn(text, schemas);
  if (!name) return undefined;
  const rest = text.slice(text.indexOf(name) + name.length);
  const entries = Object.keys(propertiesOf(schemas, name)).flatMap((key) => {
    const inTag = `[<=">]${escapeRegex(key)}["']?(?:</\\w+>\\s*<\\w+| [^<>]*)?>([^]*?)(?=</?[\\w|｜]|$)`;
    const tagged = new RegExp(inTag).exec(rest);
    if (tagged) return [[key, tagged[1].trim()]];
    const keyword = new RegExp(`[(,]\\s*${escapeRegex(key)}\\s*=`).exec(rest);
    const read = keyword && readValue(rest, keyword.index + keyword[0].length);
    return read ? [[key, read.value]] : [];
  });
  const call = { name, arguments: Object.fromEntries(entries) };
  return entries.length ? { call, fault: "Its markers are missing, or are of another format." } : undefined;
}

function guessCall(format: ReplyFormat | undefined, text: string, schemas: Schemas): Guess | undefined {
  if (text.length > LONGEST) return undefined;
  const [call] = inOwnFormat(format, text, schemas)?.calls ?? [];
  if (call) return { call };
  const [unclosed] = inOwnFormat(format, text + format?.calls?.closes[0], schemas)?.calls ?? [];
  if (unclosed) return { call: unclosed, fault: "It lacks its closing marker." };
  const hasTagsFirst = /<(?:parameter|arg)[^{]*$/.test(text.split("{", 1)[0]);
  return hasTagsFirst ? fromPairs(text, schemas) : fromJson(text, schemas) ?? fromPairs(text, schemas);
}

/** Puts declared names in place of misspelt ones. */
function respell({ name: written, arguments: given }: FunctionCall, schemas: Schemas): FunctionCall {
  const meant = (word: string, known: string[]) =>
    known.includes(word)
      ? word
      : nearMiss(word, known) ?? nearMiss(word.replace(/^.*[.:]/, ""), known) ?? word;
  const name = meant(written, [...schemas.keys()]);
  const unused = Object.keys(propertiesOf(schemas, name)).filter((key) => !Object.hasOwn(given, key));
  const entries = Object.entries(given).map((
    [key, value],
  ) => [Object.hasOwn(propertiesOf(schemas, name), key) ? key : meant(key, unused), value]);
  const respelt = Object.fromEntries(entries);
  return { name, arguments: Object.keys(respelt).length === entries.length ? respelt : given };
}

/** The rules whose text may hold a whole call. A cut call is not guessed at, since its last value may be cut too. */
const ABOUT_A_CALL = ["bad-call", "arguments-not-json", "quoted-call", "unknown-format"];
/** The rules whose text is a call that was read, as JSON. A guess helps only if it differs from that. */
const ABOUT_NAMES = ["undeclared-tool", "bad-arguments"];

/** A server may have removed the stop token, so the text alone does not show that such a reply was cut. */
const AT_A_CALL = {
  message: "The reply ends with a tool call that stands inside its reasoning.",
  remedy: "If the model ended its turn there, ask it again. Otherwise give it more tokens.",
};

/** `stopped` says that the model ended its turn, so that more tokens would not help. */
export function explainNearCalls(
  format: ReplyFormat | undefined,
  { message, problems }: { message: Message; problems: Problem[] },
  stopped: boolean,
  schemas: Schemas,
): Problem[] {
  const offering = (found: Problem, call: FunctionCall): Problem => ({
    ...found,
    data: { text: found.data!.text, likelyCall: toToolCall(respell(call, schemas), schemas) },
  });

  function callInReasoning(text: string): Problem | undefined {
    const list = inOwnFormat(format, text, schemas);
    // Without a stop token, reasoning that goes on after a call may only have been trying that call out.
    if (!stopped && !(list?.calls.length && !text.slice(list.end).trim())) return undefined;
    const call = list?.calls[0] ?? guessCall(format, text.slice(list?.start), schemas)?.call;
    const isCall = call && (list || schemas.has(call.name));
    if (!isCall) return undefined;
    return offering(
      stopped ? problem("call-in-reasoning", text) : problem("cut-reasoning", text, AT_A_CALL),
      call,
    );
  }

  function explain(found: Problem): Problem {
    const { rule, data: { text } = { text: "" } } = found;
    if (rule === "cut-reasoning") {
      return callInReasoning(text) ?? (stopped ? problem("unclosed-reasoning", text) : found);
    }
    if (ABOUT_NAMES.includes(rule)) {
      const call = fromJson(text, new Map())?.call;
      const namesIn = (one: FunctionCall) => String([one.name, ...Object.keys(one.arguments)]);
      return call && namesIn(respell(call, schemas)) !== namesIn(call) ? offering(found, call) : found;
    }
    if (rule === "cut-call" && stopped) return explain(problem("bad-call", text));
    if (rule === "cut-field" && stopped) return { ...found, remedy: ASK_AGAIN };
    const guess = ABOUT_A_CALL.includes(rule) && guessCall(format, text, schemas);
    if (!guess) return found;
    const fault = rule === "bad-call" ? ` ${guess.fault ?? OTHER_FORMAT}` : "";
    return offering({ ...found, message: found.message + fault }, guess.call);
  }

  if (problems.length) return problems.map(explain);
  // A model may also close the block after its call, and then write nothing.
  const reasoning = REASONING_FIELDS.map((field) => message[field]).find((one) => typeof one === "string");
  const isAnswered = message.tool_calls?.length || String(message.content ?? "").trim();
  const found = stopped && reasoning && !isAnswered && callInReasoning(reasoning as string);
  return found ? [found] : [];
}
