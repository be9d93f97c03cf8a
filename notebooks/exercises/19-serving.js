// The checkers of lesson 19's exercises.
import { trials } from "tokenwalk/lesson";

/** How many IDs two lists have in common at their start. */
function sharedIds(first, second) {
  let length = 0;
  while (length < first.length && first[length] === second[length]) {
    length++;
  }
  return length;
}

export default {
  "find-the-parting": trials({
    hint: "Count up while both lists have an ID there, and it is the same one.",
    input(draw) {
      const run = (least) => Array.from({ length: draw.number(least, 4) }, () => draw.number(10, 12));
      const start = run(1);
      return { ours: [...start, ...draw.pick([[], [20, ...run(1)]])], theirs: [...start, 30, ...run(1)] };
    },
    expected: ({ ours, theirs }) => sharedIds(ours, theirs),
    explain(got, { ours, theirs }, expected) {
      if (got === -1) {
        return "One list may end while the other goes on. They part there.";
      }
      if (got === ours.filter((id, i) => id === theirs[i]).length) {
        return "IDs that agree later on do not count.";
      }
      return got === Math.min(ours.length, theirs.length)
        ? "They part before either ends."
        : got === expected + 1 && "The first ID that differs is not one of those that agree.";
    },
  }),
  "round-as-the-server": trials({
    hint: "toPrecision counts all digits, and toFixed those after the point.",
    input: (draw) => ({ value: draw.number(10_000_000, 99_999_999) / draw.pick([1e5, 1e6, 1e7]) }),
    expected: ({ value }) => Number(value.toPrecision(6)),
    explain(got, { value }) {
      if (got === Number(value.toFixed(6))) {
        return "That keeps six digits after the point, and the server six in all.";
      }
      if (got === Number(value.toFixed(4))) {
        return "How many are left after the point depends on those before it.";
      }
      return got === Number(String(value).slice(0, 7)) && "That cuts digits off, and the server rounds.";
    },
  }),
};
