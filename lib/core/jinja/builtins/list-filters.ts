/** Jinja's filters on lists and dicts. Those that Python runs lazily return a `Stream`. */
import { fail } from "../errors.ts";
import { spend } from "../limits.ts";
import { getItem, getSlice, pairs } from "../python/members.ts";
import { compare, equals, operate, sorted } from "../python/operators.ts";
import { str } from "../python/print.ts";
import { asInteger, type Builtin, type BuiltinBody, flag, given, integerFlag } from "../python/signatures.ts";
import { lower, split } from "../python/strings.ts";
import * as py from "../python/values.ts";
import { Dict, iterate, List, pull, Stream, Undefined, type Value } from "../python/values.ts";
import { joinWith, marked, Text } from "../text.ts";

type SortKey = (item: Value) => Value;
type FindBuiltin = (name: string) => Builtin<Value>;

/** Follows a path such as `"function.name"` or `"items.0"`. */
function getter(path: Value | undefined, otherwise?: Value): SortKey {
  const asKey = (word: Text) => /^\d+$/.test(word.string) ? py.int(Number(word.string)) : word;
  const keys = path instanceof Text ? split(path, new Text(".")).map(asKey) : [path ?? py.NONE].filter(given);
  return (item) => {
    spend(keys.length);
    for (const key of keys) {
      item = getItem(item, key);
      if (item instanceof Undefined && given(otherwise)) item = otherwise;
    }
    return item;
  };
}

function sortKey(caseSensitive: Value | undefined, get: SortKey): SortKey {
  return flag(caseSensitive) ? get : (item) => {
    const key = get(item);
    return key instanceof Text ? lower(key) : key;
  };
}

const streamOf = (items: () => readonly Value[]) => new Stream(() => pull(new List(items())));
const empty = (which: string) => new Undefined(() => `No ${which} item, sequence was empty.`);

/** `select`, `reject`, `selectattr` and `rejectattr`. */
function selector(lookUpTest: FindBuiltin, wanted: boolean, byAttribute: boolean): BuiltinBody<Value> {
  return (items, args, keywords) =>
    new Stream(() => {
      if (!py.truthy(items)) return () => undefined;
      const all = [...iterate(args)];
      if (byAttribute && !all.length) fail("Missing parameter for attribute name");
      const get = getter(byAttribute ? all.shift() : undefined);
      const name = all.shift();
      const test = (value: Value) =>
        name ? lookUpTest(str(name).string)(value, all, keywords as Dict) : value;
      return py.filtered(items, (item) => {
        spend(4);
        return py.truthy(test(get(item))) === wanted;
      });
    });
}

function mapper(lookUpFilter: FindBuiltin, args: readonly Value[], keywords: Dict): SortKey {
  const [name, ...rest] = args;
  if (name) {
    return (item) => {
      spend(4 + rest.length);
      return lookUpFilter(str(name).string)(item, rest, keywords);
    };
  }
  const [path, otherwise] = [keywords.get("attribute"), keywords.get("default")];
  if (!path || keywords.size > (otherwise ? 2 : 1)) {
    fail("map takes the name of a filter, or attribute and default");
  }
  return getter(path, otherwise);
}

function extreme(sign: number): BuiltinBody<Value> {
  return (items, caseSensitive, path) => {
    const key = sortKey(caseSensitive, getter(path));
    const keyed = iterate(items).map((item) => ({ item, key: key(item) }));
    if (!keyed.length) return empty("aggregated");
    return keyed.reduce((best, next) => compare(next.key, best.key) * sign > 0 ? next : best).item;
  };
}

function groupBy(items: Value, path: Value, otherwise?: Value, caseSensitive?: Value): Value[] {
  const get = getter(path, otherwise);
  const key = sortKey(caseSensitive, get);
  const groups: Value[][] = [];
  for (const item of sorted(iterate(items), key)) {
    const last = groups.at(-1);
    if (last && equals(key(last[0]), key(item))) last.push(item);
    else groups.push([item]);
  }
  return groups.map((members) => {
    const fields = new Map([["grouper", get(members[0])], ["list", new List(members)]]);
    return Object.assign(py.tuple(...fields.values()), { fields });
  });
}

function batch(items: Value, size: Value, fill?: Value): Value[] {
  const rows: Value[][] = [];
  for (const item of iterate(items)) {
    if (!rows.length) rows.push([]);
    if (equals(py.int(rows.at(-1)!.length), size)) rows.push([]);
    rows.at(-1)!.push(item);
  }
  const last = rows.at(-1);
  while (last && given(fill) && last.length < asInteger(size)) {
    spend(8);
    last.push(fill);
  }
  return rows.map((row) => new List(row));
}

function columns(items: readonly Value[], count: number, fill?: Value): Value[] {
  if (count === 0) fail("division by zero");
  spend(Math.abs(count) * 8);
  const longer = items.length % count;
  const start = (i: number) => i * Math.floor(items.length / count) + Math.min(i, longer);
  return Array.from({ length: count }, (_, i) => {
    const column = items.slice(start(i), start(i + 1));
    return new List(given(fill) && i >= longer ? [...column, fill] : column);
  });
}

function asDict(value: Value): Dict {
  return value instanceof Dict ? value : fail("Can only get item pairs from a mapping.");
}

/** `map` and `select` call other filters and tests by name. */
export function listFilters(
  lookUpFilter: FindBuiltin,
  lookUpTest: FindBuiltin,
): Record<string, BuiltinBody<Value>> {
  return {
    "length|count()": py.length,
    "list()": iterate,
    "first()": (items) => pull(items)() ?? empty("first"),
    "last()": (items) => {
      if (items instanceof Stream) fail("'generator' object is not reversible");
      if (items instanceof Text) return items.string ? getItem(items, py.int(-1)) : empty("last");
      return (items instanceof List ? items.items : iterate(items)).at(-1) ?? empty("last");
    },
    "reverse()": (items) => {
      if (items instanceof Text) return getSlice(items, py.NONE, py.NONE, py.int(-1));
      const reversed = [...iterate(items)].reverse();
      return items instanceof Stream ? reversed : streamOf(() => reversed);
    },
    "join(d?, attribute?)": (items, separator = new Text(""), path) =>
      joinWith(marked(str(separator), false), iterate(items).map(getter(path)).map(str)),
    "items()": (dict) => streamOf(() => dict instanceof Undefined ? [] : pairs(asDict(dict)).items),
    "dictsort(case_sensitive?, by?, reverse?)": (dict, caseSensitive, by, reverse) => {
      const side = by ? ["key", "value"].indexOf(str(by).string) : 0;
      if (side < 0) fail('You can only sort by either "key" or "value"');
      const key = sortKey(caseSensitive, getter(py.int(side)));
      return sorted(pairs(asDict(py.defined(dict))).items, key, integerFlag(reverse));
    },
    "sort(reverse?, case_sensitive?, attribute?)": (items, reverse, caseSensitive, paths) => {
      const keys = (paths instanceof Text ? split(paths, new Text(",")) : [paths])
        .map((path) => sortKey(caseSensitive, getter(path)));
      return sorted(iterate(items), (item) => new List(keys.map((key) => key(item))), integerFlag(reverse));
    },
    "unique(case_sensitive?, attribute?)": (items, caseSensitive, path) => {
      const key = sortKey(caseSensitive, getter(path));
      const seen = new Set();
      function isNew(item: Value): boolean {
        spend(6);
        const before = seen.size;
        return seen.add(py.hash(key(item))).size > before;
      }
      return new Stream(() => py.filtered(items, isNew));
    },
    "min(case_sensitive?, attribute?)": extreme(-1),
    "max(case_sensitive?, attribute?)": extreme(1),
    "sum(attribute?, start?)": (items, path, start = py.int(0)) => {
      if (start instanceof Text) fail("sum() can't sum strings");
      const terms = iterate(items).map(getter(path));
      spend(2 * terms.length);
      return terms.reduce((sum, term) => operate("+", sum, term), start);
    },
    "groupby(attribute, default?, case_sensitive?)": groupBy,
    "batch(linecount, fill_with?)": (items, size, fill) => streamOf(() => batch(items, size, fill)),
    "slice(slices, fill_with?)": (items, count, fill) =>
      streamOf(() => columns(iterate(items), asInteger(count), fill)),
    "select(*)": selector(lookUpTest, true, false),
    "reject(*)": selector(lookUpTest, false, false),
    "selectattr(*)": selector(lookUpTest, true, true),
    "rejectattr(*)": selector(lookUpTest, false, true),
    "map(*)": (items, args, keywords) =>
      new Stream(() => {
        if (!py.truthy(items)) return () => undefined;
        const change = mapper(lookUpFilter, iterate(args), keywords as Dict);
        const next = pull(items);
        return () => {
          const item = next();
          return item && change(item);
        };
      }),
  };
}
