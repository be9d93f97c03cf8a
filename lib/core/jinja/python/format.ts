/** Python's two ways of formatting: `"%5.2f" % x` and `"{:5.2f}".format(x)`. */
import { fail } from "../errors.ts";
import { LIMITS, spend } from "../limits.ts";
import { concat, cut, marked, owned, repeat, substitute, Text } from "../text.ts";
import { fixed, floatRepr, scientific } from "./decimal.ts";
import { isNegative, spendOn, toFloat, truncate } from "./numbers.ts";
import { escapeHtml, pythonEscape, repr, str } from "./print.ts";
import { mapMatches } from "./strings.ts";
import * as py from "./values.ts";
import type { Scalar, Value } from "./values.ts";

interface FormatSpec {
  fill: string;
  /** `<`, `>`, `^`, or `=` to pad between the sign and the digits. */
  align: string;
  sign: string;
  alternate: boolean;
  width: number;
  grouping: string;
  precision: number | undefined;
  type: string;
}

const CONVERSIONS: Record<string, (value: Value) => Text> = {
  s: str,
  r: repr,
  a: (value) => substitute(repr(value), /[^ -~]/gu, pythonEscape),
};

function align(text: Text, { fill, align, width }: FormatSpec): Text {
  const room = width - text.size;
  if (room <= 0) return text;
  const left = { "<": 0, "^": Math.floor(room / 2) }[align] ?? room;
  return concat([repeat(new Text(fill), left), text, repeat(new Text(fill), room - left)]);
}

function formatText(text: Text, spec: FormatSpec): Text {
  return align(cut(text, 0, text.offset(Math.min(spec.precision ?? Infinity, text.size))), spec);
}

/** The digits of |x|. The type `g`, and no type at all, choose between the other two notations. */
function floatDigits(x: number, { type, precision, alternate }: FormatSpec): string {
  if (type === "%") return `${floatDigits(x * 100, { type: "f", precision, alternate } as FormatSpec)}%`;
  const pointed = (digits: string) =>
    alternate && !digits.includes(".") ? digits.replace(/e|$/, ".$&") : digits;
  if (!Number.isFinite(x)) return floatRepr(Math.abs(x));
  if (!type && precision === undefined) return pointed(floatRepr(Math.abs(x)));
  precision ??= 6;
  if (/[ef]/i.test(type)) return pointed((/e/i.test(type) ? scientific : fixed)(x, precision));
  precision ||= 1;
  let digits = scientific(x, precision - 1);
  const exponent = Number(digits.split("e")[1]);
  if (exponent >= -4 && exponent < precision - (type ? 0 : 1)) digits = fixed(x, precision - 1 - exponent);
  if (alternate) return pointed(digits);
  if (digits.includes(".")) digits = digits.replace(/\.?(?<!0)0*(?=e|$)|\.0*(?=e|$)/, "");
  return type || /[.e]/.test(digits) ? digits : `${digits}.0`;
}

const RADIX: Record<string, number> = { b: 2, o: 8, d: 10, x: 16, X: 16 };

function formatNumber(value: Scalar, spec: FormatSpec): Text {
  const { type, precision = 0, grouping, width } = spec;
  if (precision > LIMITS.digits) fail(`the precision passes the limit of ${LIMITS.digits} digits`);
  spend(200 + precision * 4);
  spendOn(value.number);
  const radix = RADIX[type];
  const sign = isNegative(value) ? "-" : spec.sign.replace("-", "");
  const prefix = sign + (spec.alternate && radix && radix !== 10 ? `0${type}` : "");
  let digits = radix
    ? value.number.toString(radix).replace("-", "").padStart(precision, "0")
    : floatDigits(toFloat(value), spec);
  if (/[XEFG]/.test(type)) digits = digits.toUpperCase();
  if (grouping && /^\d/.test(radix ? "0" : digits)) {
    const size = radix && radix !== 10 ? 4 : 3;
    const whole = radix ? digits : /^\d*/.exec(digits)![0];
    const rest = digits.slice(whole.length);
    // Zeros that pad a number are grouped too.
    const room = spec.fill === "0" && spec.align === "=" ? width - prefix.length - rest.length : 0;
    spend(Math.max(room, 0) * 4);
    const padded = [...whole.padStart(room - Math.floor((room - 1) / (size + 1)), "0")];
    const startsGroup = (i: number) => i > 0 && (padded.length - i) % size === 0;
    digits = padded.map((digit, i) => startsGroup(i) ? grouping + digit : digit).join("") + rest;
  }
  if (spec.align !== "=") return align(owned(prefix + digits, value.input), spec);
  const body = align(owned(digits, value.input), { ...spec, width: width - prefix.length });
  return prefix ? concat([owned(prefix, value.input), body]) : body;
}

function character(value: Value): Text {
  if (value instanceof Text && value.size === 1) return value;
  if (!py.isInteger(value) || value.number < 0 || value.number > 0x10ffff) {
    fail("%c requires a character or its number");
  }
  return owned(String.fromCodePoint(Number(value.number)), value.input);
}

const PERCENT = /%(?:\(([^)]*)\))?([-+ #0]*)(\*|\d*)(?:\.(\*|\d*))?[hlL]?(.?)/gs;

export function percent(template: Text, values: Value): Text {
  const queue = values.kind === "tuple" ? [...py.iterate(values)].reverse() : [values];
  const next = () => queue.pop() ?? fail("not enough arguments for format string");
  const amount = (written: string) => {
    const value = written === "*" ? next() : py.int(Number(written));
    return py.isInteger(value) ? Number(value.number) : fail("* wants int");
  };
  const result = mapMatches(template, PERCENT, (match, [all, key, flags, wide, precise, type]) => {
    if (all === "%%") return cut(match, 1);
    if (key !== undefined) {
      if (!(values instanceof py.Dict)) fail("format requires a mapping");
      queue.splice(0, Infinity, values.get(key) ?? fail(`the format needs the key '${key}'`));
    }
    const width = amount(wide);
    const precision = precise === undefined ? undefined : Math.max(amount(precise), 0);
    const left = flags.includes("-") || width < 0;
    const spec: FormatSpec = {
      fill: " ",
      align: left ? "<" : ">",
      sign: ["+", " "].find((sign) => flags.includes(sign)) ?? "",
      alternate: flags.includes("#"),
      width: Math.abs(width),
      grouping: "",
      precision,
      type: type.replace(/[iu]/, "d"),
    };
    const value = next();
    if (type === "c") return align(character(value), spec);
    if (CONVERSIONS[type]) {
      const text = CONVERSIONS[type](value);
      return formatText(template.markup ? escapeHtml(text) : text, spec);
    }
    if (!type) fail("incomplete format");
    if (!/[diuoxXeEfFgG]/.test(type)) fail(`unsupported format character '${type}'`);
    if (!py.isNumber(value) || (value.kind === "float" && /[oxX]/.test(type))) {
      fail(`%${type} format: a number is required, not ${py.defined(value).kind}`);
    }
    const number = spec.type === "d" && value.kind === "float" ? truncate(Number(value.number)) : value;
    return formatNumber(number, flags.includes("0") && !left ? { ...spec, fill: "0", align: "=" } : spec);
  });
  // Python lets an argument go unused if it could have been a mapping.
  if (queue.length && !["dict", "list", "range", "Undefined"].includes(values.kind)) {
    fail("not all arguments converted during string formatting");
  }
  return result;
}

const SPEC = /^(?:(.)?([<>=^]))?([-+ ]?)(#?)(0?)(\d*)([,_]?)(?:\.(\d+))?(.?)$/su;

/** Python's `format(value, written)`. */
function formatValue(value: Value, written: string): Text {
  if (!written) return str(value);
  const invalid = () => fail(`Invalid format specifier '${written}' for object of type '${value.kind}'`);
  const [, fill, side, sign, hash, zero, width, grouping, precision, type] = SPEC.exec(written) ?? invalid();
  const numberSide = zero ? "=" : ">";
  const spec: FormatSpec = {
    fill: fill ?? (zero || " "),
    align: side ?? (value instanceof Text ? "<" : numberSide),
    sign,
    alternate: hash !== "",
    width: Number(width),
    grouping,
    precision: precision === undefined ? undefined : Number(precision),
    type,
  };
  if (value instanceof Text) {
    if (!/^s?$/.test(type) || sign || hash || grouping || side === "=") invalid();
    return formatText(value, spec);
  }
  if (!py.isNumber(value)) return invalid();
  if ((grouping && /[nc]/.test(type)) || (grouping === "," && /[boxX]/.test(type))) invalid();
  if (value.kind !== "float" && /^[bcdoxXn]?$/.test(type)) {
    if (precision || (type === "c" && (sign || hash))) invalid();
    if (type === "c") return align(character(value), spec);
    return formatNumber(value, { ...spec, type: RADIX[type] ? type : "d" });
  }
  if (!/^[eEfFgGn%]?$/.test(type)) invalid();
  return formatNumber(value, { ...spec, type: type.replace("n", "g") });
}

const BRACES = /\{\{|\}\}|\{((?:[^{}!:[]|\[[^\]]*\])*)(?:!(.))?(?::((?:[^{}]|\{[^{}]*\})*))?\}|[{}]/gs;

/** Looks up the `.name` or `[key]` that follows an argument's name, under the sandbox's rules. */
type LookUp = (of: Value, key: Value, isAttribute: boolean) => Value;

export function braces(template: Text, args: readonly Value[], keywords: Value, lookUp: LookUp): Text {
  let automatic = 0;
  let numbered = false;

  function field(path: string): Value {
    if (/^\d+$/.test(path)) numbered = true;
    if (path === "") {
      path = String(automatic);
      automatic++;
    }
    if (numbered && automatic) fail("cannot switch between manual and automatic field numbering");
    const [name] = /^[^.[]*/.exec(path)!;
    let value = /^\d+$/.test(name) ? args[Number(name)] : keywords instanceof py.Dict && keywords.get(name);
    if (!value) fail(`the format needs the argument '${name}'`);
    for (const [, attribute, key] of path.matchAll(/\.([^.[]*)|\[([^\]]*)\]/g)) {
      const member = /^\d+$/.test(key) ? py.int(Number(key)) : new Text(attribute ?? key);
      value = lookUp(value, member, key === undefined);
    }
    return value;
  }

  const fill = (text: Text): Text =>
    mapMatches(text, BRACES, (match, [all, path, conversion, spec = ""]) => {
      if (all === "{{" || all === "}}") return cut(match, 1);
      if (path === undefined) fail(`Single '${all}' encountered in format string`);
      let value = field(path);
      if (conversion) {
        value = CONVERSIONS[conversion]?.(value) ?? fail(`Unknown conversion specifier ${conversion}`);
      }
      const result = formatValue(value, spec.includes("{") ? fill(new Text(spec)).string : spec);
      return text.markup ? escapeHtml(result) : marked(result, false);
    });
  return fill(template);
}
