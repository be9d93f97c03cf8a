/** `datetime.now().strftime` as on Linux: local time, English names, and no time zone. */
import { refuse } from "../errors.ts";
import { spend } from "../limits.ts";
import { substitute, Text } from "../text.ts";

const DAYS = "Sunday Monday Tuesday Wednesday Thursday Friday Saturday".split(" ");
const MONTHS = "January February March April May June July August September October November December"
  .split(" ");

/** Counts from 0. */
function dayOfYear(date: Date): number {
  const year = date.getFullYear();
  return (Date.UTC(year, date.getMonth(), date.getDate()) - Date.UTC(year, 0, 1)) / 86_400_000;
}

const sinceMonday = (date: Date) => (date.getDay() + 6) % 7;
/** An ISO week belongs to the year of its Thursday. */
const thursday = (date: Date) =>
  new Date(date.getFullYear(), date.getMonth(), date.getDate() + 3 - sinceMonday(date));

/** Each gives a number with its width and padding, a word, or other directives. */
const DIRECTIVES: Record<string, (date: Date) => [value: number, width: number, fill?: string] | string> = {
  a: (date) => DAYS[date.getDay()].slice(0, 3),
  A: (date) => DAYS[date.getDay()],
  b: (date) => MONTHS[date.getMonth()].slice(0, 3),
  B: (date) => MONTHS[date.getMonth()],
  C: (date) => [date.getFullYear() / 100, 2],
  d: (date) => [date.getDate(), 2],
  e: (date) => [date.getDate(), 2, " "],
  f: (date) => [date.getMilliseconds() * 1000, 6],
  g: (date) => [thursday(date).getFullYear() % 100, 2],
  G: (date) => [thursday(date).getFullYear(), 1],
  H: (date) => [date.getHours(), 2],
  I: (date) => [date.getHours() % 12 || 12, 2],
  j: (date) => [dayOfYear(date) + 1, 3],
  k: (date) => [date.getHours(), 2, " "],
  l: (date) => [date.getHours() % 12 || 12, 2, " "],
  m: (date) => [date.getMonth() + 1, 2],
  M: (date) => [date.getMinutes(), 2],
  p: (date) => date.getHours() < 12 ? "AM" : "PM",
  P: (date) => date.getHours() < 12 ? "am" : "pm",
  s: (date) => [date.getTime() / 1000, 1],
  S: (date) => [date.getSeconds(), 2],
  u: (date) => [sinceMonday(date) + 1, 1],
  U: (date) => [(dayOfYear(date) + 7 - date.getDay()) / 7, 2],
  V: (date) => [dayOfYear(thursday(date)) / 7 + 1, 2],
  w: (date) => [date.getDay(), 1],
  W: (date) => [(dayOfYear(date) + 7 - sinceMonday(date)) / 7, 2],
  y: (date) => [date.getFullYear() % 100, 2],
  Y: (date) => [date.getFullYear(), 1],
};

const SHORTHANDS: Record<string, string> = {
  c: "%a %b %e %T %Y",
  D: "%m/%d/%y",
  F: "%Y-%m-%d",
  h: "%b",
  r: "%I:%M:%S %p",
  R: "%H:%M",
  T: "%H:%M:%S",
  x: "%D",
  X: "%T",
  n: "\n",
  t: "\t",
  z: "",
  Z: "",
  "%": "%",
};

const FILLS: Record<string, string> = { "-": "", _: " ", 0: "0" };

export function strftime(format: Text, date: Date): Text {
  return substitute(format, /%[-_0^]?./gs, (written) => {
    spend(30);
    const [flag, letter] = [written.slice(1, -1), written.at(-1)!];
    const found = DIRECTIVES[letter]?.(date) ??
      strftime(new Text(SHORTHANDS[letter] ?? refuse(`the date directive ${written}`)), date).string;
    if (typeof found === "string") return flag === "^" ? found.toUpperCase() : found;
    const [value, width, fill = "0"] = found;
    return String(Math.floor(value)).padStart(width, FILLS[flag] ?? fill);
  });
}
