/**
 * Helps to write the kernel in WebAssembly's text format. Two abbreviations keep that readable: `@name` is
 * `(local.get $name)`, and `#8` is `(i32.const 8)`.
 */

export function expand(source: string): string {
  return source.replace(/@(\w+)/g, "(local.get $$$1)").replace(/#(-?\d+)/g, "(i32.const $1)");
}

export function repeat(count: number, write: (index: number) => string): string {
  return Array.from({ length: count }, (_, index) => write(index)).join("\n");
}

function declare(keyword: string, type: string, names: string): string {
  return names.trim().split(/\s+/).map((name) => `(${keyword} $${name} ${type})`).join(" ");
}

/** Every parameter is a 32-bit integer. `names` are parted by spaces. */
export const params = (names: string): string => declare("param", "i32", names);
export const locals = (type: string, names: string): string => declare("local", type, names);

export const set = (name: string, value: string): string => `(local.set $${name} ${value})`;
export const advance = (name: string, by: string): string => set(name, `(i32.add @${name} ${by})`);
/** The address of an item in a list. */
export const nth = (start: string, index: string, bytes: string): string =>
  `(i32.add ${start} (i32.mul ${index} ${bytes}))`;

/** Runs `body` with `name` going from `start` towards `end`. It runs at least once. */
export function loop(name: string, start: string, end: string, step: string, body: string): string {
  return `${set(name, start)}
    (loop $each_${name} ${body} ${advance(name, step)} (br_if $each_${name} (i32.lt_u @${name} ${end})))`;
}

/** Combines the four lanes of a local, and leaves the result in each of them. */
export function acrossLanes(name: string, operator: string): string {
  return [8, 4].map((distance) => {
    const swapped = `(i8x16.shuffle ${repeat(16, (byte) => String(byte ^ distance))} @${name} @${name})`;
    return set(name, `(${operator} @${name} ${swapped})`);
  }).join("\n");
}
