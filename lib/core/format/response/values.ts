/** Reads one value out of a longer text: JSON, a Python literal, or JSON with bare keys and a marker for quotes. */
import { parseJson } from "../../jinja/json.ts";
import { LIMITS } from "../../jinja/limits.ts";

export interface ParsedValue {
  value: unknown;
  end: number;
  /** Whether it was JSON as it stood. */
  isJson: boolean;
}

const TOKEN = /\s*(?:([{}[\],:])|(["'])|([\w.+-]+|[^\s{}[\],:"'()<]+))/y;
const PYTHON_WORDS = new Map([["True", "true"], ["False", "false"], ["None", "null"]]);
const ESCAPES: Record<string, string> = { n: "\n", r: "\r", t: "\t", b: "\b", f: "\f" };

/** Undoes the backslash escapes of JSON and of Python. One that neither knows stays, as in Python. */
export function unescape(text: string): string {
  return text.replace(
    /\\(x[\da-fA-F]{2}|u[\da-fA-F]{4}|U00(?:0[\da-fA-F]|10)[\da-fA-F]{4}|[nrtbf\\/"'])/g,
    (_, code) => {
      return code.length > 1 ? String.fromCodePoint(parseInt(code.slice(1), 16)) : ESCAPES[code] ?? code;
    },
  );
}

/** Where the string that starts at `start` has its closing quote, or -1. */
export function closingQuote(text: string, start: number, quote: string): number {
  for (let at = start; at < text.length; at += text[at] === "\\" ? 2 : 1) {
    if (text[at] === quote) return at;
  }
  return -1;
}

/** Rewrites the value as JSON, token by token, and leaves the grammar to `parseJson`. */
export function readValue(text: string, start: number, quoteMarker?: string): ParsedValue | undefined {
  const tokens: string[] = [];
  const keys: Set<string | undefined>[] = [];
  let [at, depth] = [start, 0];
  do {
    while (/\s/.test(text[at] ?? "")) at++;
    if (quoteMarker && text.startsWith(quoteMarker, at)) {
      const end = closingMarker(text, at + quoteMarker.length, quoteMarker, depth);
      if (end < 0) return undefined;
      tokens.push(JSON.stringify(text.slice(at + quoteMarker.length, end)));
      at = end + quoteMarker.length;
      continue;
    }
    TOKEN.lastIndex = at;
    const [token, bracket, quote, word] = TOKEN.exec(text) ?? [];
    if (!token) return undefined;
    at += token.length;
    if (quote) {
      const end = closingQuote(text, at, quote);
      if (end < 0) return undefined;
      tokens.push(JSON.stringify(unescape(text.slice(at, end))));
      at = end + 1;
    } else if (bracket) {
      if ("{[".includes(bracket)) depth++;
      if ("}]".includes(bracket)) depth--;
      if (bracket === "{") keys.push(new Set());
      if (bracket === "}") keys.pop();
      if (bracket === ":") {
        // If a key comes twice, one of its values would be lost.
        if (keys.at(-1)?.has(tokens.at(-1))) return undefined;
        keys.at(-1)?.add(tokens.at(-1));
      }
      tokens.push(bracket);
    } else {
      const bareKey = quoteMarker && /^[{,]$/.test(tokens.at(-1) ?? "") &&
        /^[^{}[\],:<]*(?=:)/.exec(text.slice(at, at + 200));
      tokens.push(bareKey ? JSON.stringify((word + bareKey[0]).trim()) : PYTHON_WORDS.get(word) ?? word);
      if (bareKey) at += bareKey[0].length;
    }
  } while (depth > 0 && depth <= LIMITS.data);

  const strict = tryJson(text.slice(start, at));
  const read = strict ?? tryJson(tokens.join(" "));
  return read && { value: read.value, end: at, isJson: strict !== undefined };
}

/** Nothing is escaped between quote markers, so a string ends at the first marker that `,:}]` follows. */
function closingMarker(text: string, start: number, marker: string, depth: number): number {
  for (let at = text.indexOf(marker, start); at >= 0; at = text.indexOf(marker, at + 1)) {
    const next = text.slice(at + marker.length, at + marker.length + 200);
    if (depth === 0 || /^\s*[,:}\]]/.test(next)) return at;
  }
  return -1;
}

export function tryJson(text: string): { value: unknown } | undefined {
  try {
    return { value: parseJson<unknown>(text) };
  } catch (error) {
    if (!(error instanceof SyntaxError)) throw error;
  }
}

/** The value that a whole text spells, if it spells one. */
export function readWhole(text: string): ParsedValue | undefined {
  const read = readValue(text, 0);
  return read && !text.slice(read.end).trim() ? read : undefined;
}
