/** Reads one tool call, in each of the three styles that `learnCalls` tells apart. */
import { escapeRegex } from "../../host/regex.ts";
import { lastMarker, sharedStart } from "../markers.ts";
import { unwrapJson } from "../../messages/messages.ts";
import { isRecord } from "../../host/options.ts";
import { parseJson, stringifyJson } from "../../jinja/json.ts";
import { anyOf, type Holes, markersIn, matchAt, patternOf, PROBE, search, squeeze } from "./framing.ts";
import {
  type ArgumentFormat,
  type CallFormat,
  type NamedCall,
  type ObjectCall,
  type PairsCall,
} from "./learn-calls.ts";
import { type Problem, problem } from "./problems.ts";
import { argumentTypes, propertiesOf, type Schemas, typeText, valueAt } from "./schema.ts";
import { closingQuote, readValue, unescape } from "./values.ts";
import type { FunctionCall } from "./writer.ts";

export interface ReadCall {
  call: FunctionCall;
  end: number;
  problems: Problem[];
}

const WORD = `[^\\s<>"'(){}[\\],=]{1,200}?`;
const oneOf = (known: Iterable<string>, other: string) => [...[...known].map(escapeRegex), other].join("|");

/** The first name or ID in a framing is captured, and any later one has to be the same. */
function matchHead(head: string, follower: string, text: string, at: number, schemas: Schemas) {
  const pattern = patternOf(head)
    .replace(PROBE.name, () => `(?<name>${oneOf(schemas.keys(), WORD)})`).replaceAll(PROBE.name, "\\k<name>")
    .replace(PROBE.id, `(?<id>${WORD})`).replaceAll(PROBE.id, "\\k<id>");
  return matchAt(`${pattern}(?=\\s*${follower})`, text, at);
}

function holesFor(name?: string): Holes {
  return { [PROBE.name]: name ? escapeRegex(name) : WORD, [PROBE.id]: WORD };
}

export function readCall(
  format: CallFormat,
  text: string,
  at: number,
  schemas: Schemas,
): ReadCall | undefined {
  const { call } = format;
  if (call.style === "object") return readObject(call, text, at, schemas);
  if (call.style === "named") return readNamed(call, text, at, schemas);
  // A bare comma is too weak a sign that a call has ended, so the next call's name has to follow it.
  const nexts = format.nexts.map((next) =>
    next.includes("<") || call.head.includes("<") ? next : next + sharedStart(call.head, call.empty)
  );
  const followers = [...nexts, ...format.closes];
  return readPairs(call, `(?:${anyOf(followers, holesFor())}|$)`, text, at, schemas);
}

/** Fields of OpenAI's calls, which a model may add to any format. */
const HARMLESS_FIELDS = ["type", "id", "index"];

function readObject(
  { paths, fields }: ObjectCall,
  text: string,
  at: number,
  schemas: Schemas,
): ReadCall | undefined {
  const read = readValue(text, at);
  if (!read || !isRecord(read.value)) return undefined;
  const name = valueAt(read.value, paths.name);
  const id = paths.id && valueAt(read.value, paths.id);
  if (typeof name !== "string" || !name) return undefined;
  // Any other field may be a misplaced argument.
  const known = [...fields, ...HARMLESS_FIELDS];
  if (Object.keys(read.value).some((field) => !known.includes(field))) return undefined;
  // A tool without parameters is often called by its name alone.
  const isBare = Object.keys(read.value).length === 1 && paths.name.length === 1 && schemas.has(name);
  const { value } = unwrapJson(isBare ? {} : valueAt(read.value, paths.arguments));
  if (!isRecord(value)) return undefined;
  return {
    call: { name, arguments: value, ...typeof id === "string" && { id } },
    end: read.end,
    problems: read.isJson ? [] : [problem("arguments-not-json", text.slice(at, read.end))],
  };
}

function readNamed(format: NamedCall, text: string, at: number, schemas: Schemas): ReadCall | undefined {
  // A server may make up the ID that a template writes, and then the model writes none.
  const withoutId = format.head.replace(new RegExp(`(?<=${PROBE.name}).*${PROBE.id}`), "");
  const lastOnly = `${PROBE.name} ${PROBE.words}${lastMarker(format.head)}`;
  const heads = [format.head, withoutId, ...markersIn(format.head).length > 1 ? [lastOnly] : []];
  const head = heads.map((one) => matchHead(one, '[{"]', text, at, schemas)).find(Boolean);
  const read = head && readValue(text, head.end, format.quoteMarker);
  if (!head || !read) return undefined;
  const { value } = unwrapJson(read.value);
  const name = head.groups.name!;
  const foot = matchAt(
    patternOf(format.foot, { ...holesFor(name), [PROBE.id]: `(?<id>${WORD})` }),
    text,
    read.end,
  );
  if (!foot || !isRecord(value)) return undefined;
  const id = head.groups.id ?? foot.groups.id;
  return {
    call: { name, arguments: value, ...id && { id } },
    end: foot.end,
    problems: read.isJson || format.quoteMarker
      ? []
      : [problem("arguments-not-json", text.slice(at, foot.end))],
  };
}

/** How a further argument starts. A value that holds this has probably lost its own closer. */
function argumentStart({ pairs }: PairsCall, keys: string): string {
  const starts = pairs.filter(({ kind }) => kind === "raw").map(({ more }) => {
    const opener = more.includes("<") ? more.slice(more.lastIndexOf("<")) : /^["']/.exec(more)?.[0];
    return opener
      ? `${patternOf(opener)}\\W{0,3}(?:${keys})\\s*${anyOf(pairs.map((pair) => pair.before))}`
      : "(?!)";
  });
  return starts.join("|");
}

function readPairs(
  format: PairsCall,
  follower: string,
  text: string,
  at: number,
  schemas: Schemas,
): ReadCall | undefined {
  const empty = matchHead(format.empty, follower, text, at, schemas);
  const head = empty ?? matchHead(format.head, "\\S", text, at, schemas);
  if (!head) return undefined;
  const { name = "", id } = head.groups;
  // In a tag a key can hold spaces. In a Python-style call, they would let any prose pass for one.
  const inTags = format.head.includes("<");
  const known = Object.keys(propertiesOf(schemas, name));
  const anyKey = inTags ? `[^\\s<>"][^\\n<>"]{0,200}?` : WORD;
  const keys = oneOf(known, anyKey);
  const keyPattern = `(?<key>${keys})(?=\\s*${anyOf(format.pairs.map(({ before }) => before))})`;
  const swallowed = argumentStart(format, known.length ? known.map(escapeRegex).join("|") : anyKey);

  const entries = new Map<string, unknown>();
  const problems: Problem[] = [];
  let end = head.end;
  for (let isLast = Boolean(empty); !isLast;) {
    const found = matchAt(keyPattern, text, end);
    const key = found?.groups.key;
    if (!found || key === undefined || entries.has(key)) return undefined;
    const holes = { ...holesFor(name), [PROBE.key]: escapeRegex(key) };
    const endOf = ({ more, last }: ArgumentFormat) =>
      `(?<last>${patternOf(last, holes)})(?=\\s*${follower})|${patternOf(more, holes)}(?=\\s*${keyPattern})`;
    const read = readPair(format.pairs, endOf, text, found.end, argumentTypes(schemas, name, key));
    if (!read) return undefined;
    if (read.guessed) {
      problems.push(problem("ambiguous-argument", text.slice(found.start, read.end).trim()));
    }
    if (read.raw && search(swallowed, read.raw)) problems.push(problem("stray-marker", read.raw));
    entries.set(key, read.value);
    ({ end, isLast } = read);
  }
  // By way of JSON, keys such as "10" and "2" keep their order.
  const json = [...entries].map(([key, value]) => `${JSON.stringify(key)}:${stringifyJson(value)}`);
  return { call: { name, arguments: parseJson(`{${json}}`), ...id && { id } }, end, problems };
}

/** Reads from the end of a key to the start of the next. */
function readPair(
  pairs: ArgumentFormat[],
  endOf: (pair: ArgumentFormat) => string,
  text: string,
  at: number,
  types: string[],
) {
  const pair = pairs.find(({ before }) => matchAt(patternOf(before), text, at))!;
  const start = matchAt(patternOf(pair.before), text, at)!.end;
  const result = (value: unknown, closer: ReturnType<typeof search>, guessed = false, raw = "") =>
    closer && { value, guessed, raw, end: closer.end, isLast: closer.groups.last !== undefined };

  const isAmbiguous = pairs.some((other) =>
    other.kind === "literal" && squeeze(other.before) === squeeze(pair.before)
  );
  const literal = isAmbiguous ? readValue(text, start) : undefined;
  const asLiteral = literal && result(literal.value, matchAt(endOf(pair), text, literal.end));
  if (pair.kind === "literal") return asLiteral;
  // After a bare `=`, quotes are Python's. Between tags they are a part of the string.
  const isText = typeof literal?.value === "string";
  if (asLiteral && (isText ? pair.before.trim() === "=" : types.length && !types.includes("string"))) {
    return asLiteral;
  }

  // Where nothing is escaped, a value ends at the first closer that is followed by what has to follow it.
  const quote = pair.kind === "backslashes" ? /["']$/.exec(pair.before)?.[0] : undefined;
  const from = quote ? closingQuote(text, start, quote) : start;
  const closer = from < 0 ? undefined : search(endOf(pair), text, from);
  if (!closer) return undefined;
  let value = unpad(text.slice(start, closer.start), pair, closer.groups.last !== undefined);
  if (pair.kind === "backslashes") value = unescape(value);
  const raw = pair.kind === "raw" ? value : "";
  if (!isAmbiguous) return result(value, closer, false, raw);
  const typed = typeText(value, types);
  return result(typed.value, closer, typed.guessed, raw);
}

/** Whitespace beyond the template's own belongs to the value, unless the model pads values in another way. */
function unpad(text: string, { before, more, last }: ArgumentFormat, isLast: boolean): string {
  const [lead] = /\s*$/.exec(before)!;
  const [trail] = /^\s*/.exec(isLast ? last : more)!;
  const isAsTemplate = text.startsWith(lead) && text.endsWith(trail);
  return isAsTemplate ? text.slice(lead.length, text.length - trail.length) : text.trim();
}
