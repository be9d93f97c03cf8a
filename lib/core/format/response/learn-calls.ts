/**
 * Learns how a template writes tool calls, from where the values of probe calls land.
 *
 *     <calls><call name="NAME"><arg key="KEY">VALUE</arg></call><call name="NAME">…</call></calls>
 *     └────── open ─────┘└───── head ────┘   └─ a pair's last ─┘└── next ──┘              └ close ┘
 */
import { sharedStart } from "../markers.ts";
import { unwrapJson } from "../../messages/messages.ts";
import { isRecord } from "../../host/options.ts";
import { after, between, longestFirst, markersIn, patternOf, PROBE, search, squeeze } from "./framing.ts";
import { readValue, unescape } from "./values.ts";
import { type FunctionCall, probeCall } from "./writer.ts";

/** The whole call is one object. Each path leads to a field of it. */
export interface ObjectCall {
  style: "object";
  paths: { name: string[]; arguments: string[]; id?: string[] };
  fields: string[];
}

/** The name is written by itself, and the arguments are one object. `head` and `foot` stand before and after that. */
export interface NamedCall {
  style: "named";
  head: string;
  foot: string;
  /** The marker that is written in place of a quotation mark, if the object is not JSON. */
  quoteMarker?: string;
}

/** Each argument has framing of its own: XML parameters, or Python's keyword arguments. */
export interface PairsCall {
  style: "pairs";
  head: string;
  /** A whole call that has no arguments. */
  empty: string;
  pairs: ArgumentFormat[];
}

/** The text around one kind of value: `before` it, and after it when `more` arguments follow or when it is the `last`. */
export interface ArgumentFormat {
  /** A string with nothing escaped, a string with backslash escapes, or a JSON or Python literal. */
  kind: "raw" | "backslashes" | "literal";
  before: string;
  more: string;
  last: string;
}

export interface CallFormat {
  call: ObjectCall | NamedCall | PairsCall;
  /** A probe call from its start to the end of its first value, by which it is found in other probes. */
  core: string;
  /** The texts that may follow a call: before another call, and at the end of the list. */
  nexts: string[];
  closes: string[];
  /** Whether the template itself writes invalid JSON for some values, as when it prints a Python dict. */
  breaksJson: boolean;
}

/** Gives a reply of these calls, without its stop. */
type Write = (...calls: FunctionCall[]) => string | undefined;

const { name: NAME, id: ID, key: KEY, nextKey: NEXT_KEY, value: VALUE } = PROBE;
/** The characters that a template may escape in a string. */
const SPECIAL_CHARACTERS = `<&"'\\\n`;

/** The keys that lead to the first value that `accepts` takes. */
function pathTo(value: unknown, accepts: (value: unknown) => boolean): string[] | undefined {
  if (accepts(value)) return [];
  for (const [key, inner] of isRecord(value) ? Object.entries(value) : []) {
    const path = pathTo(inner, accepts);
    if (path) return [key, ...path];
  }
}

function isArguments(given: unknown): boolean {
  const { value } = unwrapJson(given);
  return isRecord(value) && value[KEY] === VALUE;
}

/** The innermost value around the probe's argument that `accepts` takes. */
function enclosing(text: string, accepts: (value: unknown) => unknown, quoteMarker?: string) {
  for (let start = text.indexOf(KEY); start >= 0; start--) {
    const read = '{"'.includes(text[start]) && readValue(text, start, quoteMarker);
    if (read && accepts(read.value)) return { start, ...read };
  }
}

/** Where a probe call has its arguments, if they are JSON. */
export const argumentsIn = (text: string): { start: number; end: number } | undefined =>
  enclosing(text, isArguments);

/** Undefined if the template writes no calls, or writes them in a way that cannot be read back safely. */
export function learnCalls(write: Write): CallFormat | undefined {
  const one = write(probeCall());
  if (!one || ![NAME, KEY, VALUE].every((value) => one.includes(value))) return undefined;

  const [quoteMarker] = markersIn(between(one, KEY, VALUE) ?? "");
  const given = enclosing(one, isArguments, quoteMarker);
  const whole = enclosing(one, (value) => pathTo(value, isArguments) && pathTo(value, (one) => one === NAME));
  const firstValue = one.search(`${NAME}|${ID}`);
  const isObject = whole && whole.start < firstValue;
  const start = isObject ? whole.start : firstValue;
  const end = isObject ? whole.end : given?.end ?? one.indexOf(VALUE) + VALUE.length;
  // The name has to come before the arguments, and apart from them, or the two cannot be told apart in a reply.
  if (start > one.indexOf(KEY) || (given && start > given.start)) return undefined;
  const core = one.slice(start, end);

  // The start that all the texts after a call share is the end of the call. The rest leads to the next, or ends the list.
  const several = gapsAfter(core, write(probeCall(), probeCall(), probeCall()));
  const nexts = several.length === 3 ? several.slice(0, 2) : [];
  const closes = [one.slice(end), ...several.slice(2)];
  const foot = [...nexts, ...closes].reduce(sharedStart);
  const rest = (gaps: string[]) => longestFirst(gaps.map((gap) => gap.slice(foot.length)));
  const list = { core, nexts: rest(nexts), closes: rest(closes) };

  const withSpecials = write(probeCall({ [KEY]: SPECIAL_CHARACTERS, [NEXT_KEY]: [true, null] })) ?? "";
  const breaksJson = !quoteMarker && !readValue(withSpecials, given?.start ?? 0)?.isJson;
  if (isObject) {
    const paths = {
      name: pathTo(whole.value, (value) => value === NAME)!,
      arguments: pathTo(whole.value, isArguments)!,
      id: pathTo(whole.value, (value) => value === ID),
    };
    return {
      call: { style: "object", paths, fields: Object.keys(whole.value as object) },
      core,
      nexts: longestFirst(nexts),
      closes: longestFirst(closes),
      breaksJson,
    };
  }
  if (given) {
    return {
      call: { style: "named", head: one.slice(start, given.start), foot, quoteMarker },
      ...list,
      breaksJson,
    };
  }
  const close = one.slice(end + foot.length).trim();
  const call = learnPairs((given) => {
    const text = write(probeCall(given))?.trimEnd();
    return text?.endsWith(close)
      ? text.slice(text.search(`${NAME}|${ID}`), text.length - close.length)
      : undefined;
  });
  // If nothing closes a call, as in YAML, its last value cannot be told from a cut one, or from the text after it.
  const isOpenEnded = !close && call?.pairs.some(({ last }) => !last.trim());
  return call && !isOpenEnded ? { call, ...list, breaksJson: false } : undefined;
}

/** The text after each call in a reply with several. */
function gapsAfter(core: string, text = ""): string[] {
  return text.split(new RegExp(patternOf(core))).slice(1);
}

/** For each of JSON's types, which a template may frame in a way of its own: a value, and how to find it in the text. */
const SAMPLES: [type: string, value: unknown, pattern: string][] = [
  ["string", VALUE, VALUE],
  ["string", VALUE + SPECIAL_CHARACTERS + VALUE, `${VALUE}[^]*?${VALUE}`],
  ["integer", 73519, "73519"],
  ["number", 73519.5, "73519\\.5"],
  ["array", [73519], "\\[\\s*73519\\s*\\]"],
  ["object", { z: 73519 }, "\\{\\W*z\\W*73519\\s*\\}"],
  ["boolean", false, `[fF]alse(?![^]*[fF]alse)`],
  ["null", null, "null(?![^]*null)|None"],
];

type WriteArguments = (given: FunctionCall["arguments"]) => string | undefined;

function frameSample(
  write: WriteArguments,
  [type, value, pattern]: typeof SAMPLES[number],
): ArgumentFormat | undefined {
  const alone = after(write({ [KEY]: value }), KEY) ?? "";
  const followed = between(write({ [KEY]: value, [NEXT_KEY]: value }), KEY, NEXT_KEY) ?? "";
  const [first, second] = [search(pattern, alone), search(pattern, followed)];
  return first && second && {
    kind: type === "string" ? escapingOf(alone.slice(first.start, first.end)) : "literal",
    before: alone.slice(0, first.start),
    more: followed.slice(second.end),
    last: alone.slice(first.end),
  };
}

/** How an argument of one of JSON's types is framed. */
export function learnArgument(write: WriteArguments, type: string): ArgumentFormat | undefined {
  return SAMPLES.filter(([own]) => own === type).flatMap((sample) => frameSample(write, sample) ?? []).at(-1);
}

function learnPairs(write: WriteArguments): PairsCall | undefined {
  const pairs = new Map<string, ArgumentFormat>();
  for (const pair of SAMPLES.flatMap((sample) => frameSample(write, sample) ?? [])) {
    // The string with special characters comes later and replaces the plain one, since only it shows the escaping.
    pairs.set(`${pair.kind === "literal" ? "literal" : "string"} ${squeeze(pair.before)}`, pair);
  }
  const head = write({ [KEY]: VALUE })?.split(KEY)[0];
  if (!head || !pairs.size) return undefined;
  const longest = [...pairs.values()].sort((a, b) => squeeze(b.before).length - squeeze(a.before).length);
  return { style: "pairs", head, empty: write({}) ?? head + KEY, pairs: longest };
}

function escapingOf(written: string): ArgumentFormat["kind"] {
  return unescape(written).includes(SPECIAL_CHARACTERS) && !written.includes(SPECIAL_CHARACTERS)
    ? "backslashes"
    : "raw";
}
