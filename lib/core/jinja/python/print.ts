/** Values as text: Python's `str`, `repr` and `json.dumps`, and HTML escaping. */
import { fail, refuse } from "../errors.ts";
import type { Input } from "../input.ts";
import { checkLength, spend } from "../limits.ts";
import { concat, marked, owned, substitute, Text } from "../text.ts";
import { floatRepr } from "./decimal.ts";
import { spendOn } from "./numbers.ts";
import { Dict, type Entry, List, Loop, Namespace, Scalar, Undefined, type Value } from "./values.ts";

export function str(value: Value): Text {
  if (value instanceof Text) return value;
  if (value instanceof Scalar) return owned(scalarRepr(value), value.input);
  return value instanceof Undefined ? new Text("") : repr(value);
}

function scalarRepr({ kind, number }: Scalar): string {
  spendOn(number);
  if (kind === "bool") return number ? "True" : "False";
  if (kind === "NoneType") return "None";
  return kind === "float" ? floatRepr(Number(number)) : String(number);
}

const ENTITIES = { "&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&#34;", "'": "&#39;" };

export function escapeHtml(value: Value): Text {
  const text = str(value);
  if (text.markup) return text;
  return marked(substitute(text, /[&<>"']/g, (char) => ENTITIES[char as keyof typeof ENTITIES]), true);
}

/** Gathers printed text and, if asked, its parts with their origins. */
class Printer {
  string = "";
  readonly parts: Text[] | null;

  constructor(traced: boolean) {
    this.parts = traced ? [] : null;
  }

  /** Brackets, quotes and commas belong to the value that they print. */
  mark(string: string, owner: Input | null): void {
    spend(4 + (string.length >> 4));
    this.string += string;
    checkLength(this.string.length);
    if (string) this.parts?.push(owned(string, owner));
  }

  quoted(text: Text, quote: string, special: RegExp, escape: (char: string) => string): void {
    const owner = text.origin.type === "source" ? text.origin.input : null;
    const escaped = substitute(text, special, escape);
    this.mark(quote, owner);
    this.string += escaped.string;
    this.parts?.push(escaped);
    this.mark(quote, owner);
  }
}

/** Prints now, and again with origins if they are asked for. */
function printed(print: (out: Printer) => void, traced = false): Text {
  const out = new Printer(traced);
  print(out);
  if (out.parts) return concat(out.parts);
  return new Text(out.string, { type: "later", build: () => printed(print, true) });
}

const hex = (code: number, width: number) => code.toString(16).padStart(width, "0");
const SHORT_ESCAPES: Record<string, string> = { "\n": "\\n", "\r": "\\r", "\t": "\\t" };

export function pythonEscape(char: string): string {
  if (SHORT_ESCAPES[char]) return SHORT_ESCAPES[char];
  if (`\\'"`.includes(char)) return `\\${char}`;
  const code = char.codePointAt(0)!;
  if (code < 0x100) return `\\x${hex(code, 2)}`;
  return code < 0x10000 ? `\\u${hex(code, 4)}` : `\\U${hex(code, 8)}`;
}

export function repr(value: Value): Text {
  // Traced at once, because a namespace in it may change.
  return printed((out) => writeRepr(value, out), true);
}

function bracketsOf({ kind, items }: List): [open: string, close: string] {
  if (kind === "tuple") return ["(", items.length === 1 ? ",)" : ")"];
  return kind === "list" ? ["[", "]"] : [`${kind}([`, "])"];
}

function writeRepr(value: Value, out: Printer): void {
  if (value instanceof Scalar) return out.mark(scalarRepr(value), value.input);
  if (value instanceof Text) {
    spend(value.string.length >> 3);
    if (value.markup) out.mark("Markup(", null);
    if (value.string.includes("'") && !value.string.includes('"')) {
      out.quoted(value, '"', /\\|(?! )[\p{C}\p{Z}]/gu, pythonEscape);
    } else out.quoted(value, "'", /[\\']|(?! )[\p{C}\p{Z}]/gu, pythonEscape);
    if (value.markup) out.mark(")", null);
  } else if (value instanceof Dict) {
    out.mark("{", value.input);
    value.entries().forEach(([key, item], i) => {
      if (i) out.mark(", ", value.input);
      writeRepr(key, out);
      out.mark(": ", value.input);
      writeRepr(item, out);
    });
    out.mark("}", value.input);
  } else if (value.kind === "range") {
    const [start, stop, step] = [...value.fields!.values()].map((bound) => str(bound).string);
    out.mark(`range(${start}, ${stop}${step === "1" ? "" : `, ${step}`})`, null);
  } else if (value instanceof List) {
    const [open, close] = bracketsOf(value);
    out.mark(open, value.input);
    value.items.forEach((item, i) => {
      if (i) out.mark(", ", value.input);
      writeRepr(item, out);
    });
    out.mark(close, value.input);
  } else if (value instanceof Namespace) {
    out.mark("<Namespace ", null);
    writeRepr(value.fields, out);
    out.mark(">", null);
  } else if (value instanceof Loop) out.mark(`<LoopContext ${value.index + 1}/${value.size}>`, null);
  else if (value instanceof Undefined) out.mark("Undefined", null);
  else if (value.kind === "Macro") out.mark(`<Macro ${repr(value.fields!.get("name")!).string}>`, null);
  else refuse(`printing a ${value.kind}, for which Python gives a memory address,`);
}

export interface JsonStyle {
  ascii: boolean;
  /** One level of indentation, or null to stay on one line. */
  indent: string | null;
  comma: string;
  colon: string;
  order?: (entries: readonly Entry[]) => readonly Entry[];
}

const JSON_NUMBERS: Record<string, string> = { nan: "NaN", inf: "Infinity", "-inf": "-Infinity" };
const JSON_SPECIAL = /[^ !#-[\]-\uffff]/g;
const JSON_SPECIAL_OR_WIDE = /[\ud800-\udbff][\udc00-\udfff]|[^ !#-[\]-~]/g;

function jsonEscape(char: string): string {
  if (char < "\x7f") return JSON.stringify(char).slice(1, -1);
  return char.split("").map((unit) => `\\u${hex(unit.charCodeAt(0), 4)}`).join("");
}

function jsonScalar(value: Scalar): string {
  if (value.kind === "NoneType") return "null";
  const python = scalarRepr(value).toLowerCase();
  return JSON_NUMBERS[python] ?? python;
}

export function dumpJson(root: Value, { ascii, indent, comma, colon, order }: JsonStyle): Text {
  const special = ascii ? JSON_SPECIAL_OR_WIDE : JSON_SPECIAL;

  function write(value: Value, line: string, out: Printer): void {
    if (value instanceof Text) return out.quoted(value, '"', special, jsonEscape);
    if (value instanceof Scalar) return out.mark(jsonScalar(value), value.input);
    const inner = indent === null ? "" : line + indent;
    if (value instanceof Dict) {
      let before = `{${inner}`;
      for (const [key, item] of order ? order(value.entries()) : value.entries()) {
        out.mark(before, value.input);
        if (key instanceof Text) write(key, inner, out);
        else if (key instanceof Scalar) out.mark(`"${jsonScalar(key)}"`, key.input);
        else fail(`keys must be str, int, float, bool or None, not ${key.kind}`);
        out.mark(colon, value.input);
        write(item, inner, out);
        before = comma + inner;
      }
      out.mark(value.size ? `${line}}` : "{}", value.input);
    } else if (value.kind === "list" || value.kind === "tuple") {
      value.items.forEach((item, i) => {
        out.mark((i ? comma : "[") + inner, value.input);
        write(item, inner, out);
      });
      out.mark(value.items.length ? `${line}]` : "[]", value.input);
    } else fail(`Object of type ${value.kind} is not JSON serializable`);
  }

  return printed((out) => write(root, indent === null ? "" : "\n", out));
}
