/**
 * Learns how a template writes tool calls, from where the values of probe calls land.
 *
 *     <calls><call name="NAME"><arg key="KEY">VALUE</arg></call><call name="NAME">…</call></calls>
 *     └────── open ─────┘└───── head ────┘   └─ a pair's last ─┘└── next ──┘              └ close ┘
 */
import { sharedStart } from "../conventions.ts";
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

/** The name stands in the framing, and the arguments are one object. */
export interface NamedCall {
  style: "named";
  head: string;
  foot: string;
  /** What stands for a quote, if the object is not meant as JSON. */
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

/** The framing of one kind of value: from its key to it, and from it to the next key or to the call's end. */
export interface ArgumentFormat {
  kind: "raw" | "backslashes" | "entities" | "literal";
  before: string;
  more: string;
  last: string;
}

export interface CallFormat {
  call: ObjectCall | NamedCall | PairsCall;
  /** A probe call from its start to the end of its first value, by which it is found in other probes. */
  core: string;
  nexts: string[];
  closes: string[];
  /** Whether the template itself writes what is not JSON, where it announces JSON. */
  breaksJson: boolean;
}

/** Gives a reply of these calls, without its stop. */
type Write = (...calls: FunctionCall[]) => string | undefined;

const { name: NAME, id: ID, key: KEY, nextKey: NEXT_KEY, value: VALUE } = PROBE;
const AWKWARD = `<&"'\\\n`;

function pathTo(value: unknown, accepts: (value: unknown) => boolean): string[] | undefined {
  if (accepts(value)) return [];
  for (const [key, inner] of isRecord(value) ? Object.entries(value) : []) {
    const path = pathTo(inner, accepts);
    if (path) return [key, ...path];
  }
}

/** An object that also holds the name is not the arguments: those are then read as pairs. */
function isArguments(given: unknown): boolean {
  const { value } = unwrapJson(given);
  return isRecord(value) && value[KEY] === VALUE && !Object.values(value).includes(NAME);
}

/** The innermost value around the probe's argument that `accepts` takes. */
function enclosing(text: string, accepts: (value: unknown) => unknown, quoteMarker?: string) {
  for (let start = text.indexOf(KEY); start >= 0; start--) {
    const read = '{"'.includes(text[start]) && readValue(text, start, quoteMarker);
    if (read && accepts(read.value)) return { start, ...read };
  }
}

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
  if (start > one.indexOf(KEY)) return undefined;
  const core = one.slice(start, end);

  // What follows a call, less what all of those share, leads to the next call or closes the list.
  const several = gapsAfter(core, write(probeCall(), probeCall(), probeCall()));
  const nexts = several.length === 3 ? several.slice(0, 2) : [];
  const closes = [one.slice(end), ...several.slice(2)];
  const foot = [...nexts, ...closes].reduce(sharedStart);
  const rest = (gaps: string[]) => longestFirst(gaps.map((gap) => gap.slice(foot.length)));
  const list = { core, nexts: rest(nexts), closes: rest(closes) };

  const awkward = write(probeCall({ [KEY]: AWKWARD, [NEXT_KEY]: [true, null] })) ?? "";
  const breaksJson = !quoteMarker && !readValue(awkward, given?.start ?? 0)?.isJson;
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

function gapsAfter(core: string, text = ""): string[] {
  return text.split(new RegExp(patternOf(core))).slice(1);
}

/** A value of each kind that a template may frame in a way of its own, and how to find it in the text. */
const SAMPLES: [value: unknown, pattern: string][] = [
  [VALUE, VALUE],
  [VALUE + AWKWARD + VALUE, `${VALUE}[^]*?${VALUE}`],
  [73519, "73519"],
  [73519.5, "73519\\.5"],
  [[73519], "\\[\\s*73519\\s*\\]"],
  [{ z: 73519 }, "\\{\\W*z\\W*73519\\s*\\}"],
  [false, `[fF]alse(?![^]*[fF]alse)`],
  [null, "null(?![^]*null)|None"],
];

function learnPairs(write: (given: FunctionCall["arguments"]) => string | undefined): PairsCall | undefined {
  const pairs = new Map<string, ArgumentFormat>();
  for (const [value, pattern] of SAMPLES) {
    const alone = after(write({ [KEY]: value }), KEY) ?? "";
    const followed = between(write({ [KEY]: value, [NEXT_KEY]: value }), KEY, NEXT_KEY) ?? "";
    const [first, second] = [search(pattern, alone), search(pattern, followed)];
    if (!first || !second) continue;
    const pair: ArgumentFormat = {
      kind: typeof value === "string" ? escapingOf(alone.slice(first.start, first.end)) : "literal",
      before: alone.slice(0, first.start),
      more: followed.slice(second.end),
      last: alone.slice(first.end),
    };
    // The awkward string knows better than the plain one how strings in the same framing are escaped.
    pairs.set(`${pair.kind === "literal" ? "literal" : "string"} ${squeeze(pair.before)}`, pair);
  }
  // A template may quote every keyword argument, where its model writes Python.
  const quoted = pairs.get(`string ="`) ?? pairs.get(`string ='`);
  if (quoted && !pairs.has("literal =")) {
    pairs.set("literal =", {
      kind: "literal",
      before: "=",
      more: quoted.more.slice(1),
      last: quoted.last.slice(1),
    });
  }
  const head = write({ [KEY]: VALUE })?.split(KEY)[0];
  if (!head || !pairs.size) return undefined;
  const longest = [...pairs.values()].sort((a, b) => squeeze(b.before).length - squeeze(a.before).length);
  return { style: "pairs", head, empty: write({}) ?? head + KEY, pairs: longest };
}

function escapingOf(written: string): ArgumentFormat["kind"] {
  if (written.includes("&lt;")) return "entities";
  return unescape(written).includes(AWKWARD) && !written.includes(AWKWARD) ? "backslashes" : "raw";
}
