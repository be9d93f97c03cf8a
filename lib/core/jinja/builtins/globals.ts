/** The functions that every template has: Jinja's, and the two that transformers adds. */
import { fail, refuse } from "../errors.ts";
import { run } from "../limits.ts";
import { range } from "../python/members.ts";
import { str } from "../python/print.ts";
import { asInteger, asText, builtins, method, unpack } from "../python/signatures.ts";
import * as py from "../python/values.ts";
import { Callable, Dict, type Entry, type Value } from "../python/values.ts";
import { Text } from "../text.ts";
import { strftime } from "./strftime.ts";

/** The arguments of Python's `dict(…)`. */
function entries(args: Value, keywords: Value): Entry[] {
  const [first, second] = py.iterate(args);
  if (second) fail("dict expected at most 1 argument");
  const given = first instanceof Dict
    ? first.entries()
    : py.iterate(py.defined(first ?? args)).map((pair) => unpack(pair, 2) as Entry);
  return [...given, ...(keywords as Dict).entries()];
}

function cycler(items: readonly Value[]): Value {
  if (!items.length) fail("at least one item has to be provided");
  let position = 0;
  const fields = new Map([["current", items[0]]]);
  function moveTo(next: number, result: Value): Value {
    position = next % items.length;
    fields.set("current", items[position]);
    return result;
  }
  fields.set("next", new Callable(() => moveTo(position + 1, items[position])));
  fields.set("reset", new Callable(() => moveTo(0, py.NONE)));
  return new Callable(null, "Cycler", fields);
}

const GLOBALS = builtins<Date | undefined>({
  "range(start, stop?, step?, /)": (_, start, stop, step = py.int(1)) =>
    stop ? range(asInteger(start), asInteger(stop), asInteger(step)) : range(0, asInteger(start), 1),
  "dict(*)": (_, args, keywords) => {
    const dict = Dict.of(entries(args, keywords));
    const [copied] = py.iterate(args);
    if (copied instanceof Dict) dict.turn = copied.turn;
    else if (dict.get("role")) dict.turn = run.turn;
    return dict;
  },
  "namespace(*)": (_, args, keywords) => {
    const namespace = new py.Namespace();
    for (const [key, value] of entries(args, keywords)) namespace.set(key, value);
    return namespace;
  },
  "cycler(*)": (_, args) => cycler(py.iterate(args)),
  "joiner(sep?)": (_, separator = new Text(", ")) => {
    let calls = 0;
    return new Callable(() => {
      calls++;
      return calls > 1 ? separator : new Text("");
    }, "Joiner");
  },
  "lipsum(*)": () => refuse("the function 'lipsum', which is random,"),
  "raise_exception(message)": (_, message) => fail(str(message).string),
  "strftime_now(format)": (now, format) => strftime(asText(format), now ?? new Date()),
});

export function lookUpGlobal(name: string, now?: Date): Value | undefined {
  return method(GLOBALS, now, name);
}
