// The checkers of lesson 19's exercises.
import { say, trials } from "tokenwalk/lesson";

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
    hint: say(
      "Count up while both lists have an ID there, and it is the same one.",
      "只要两个列表在这个位置都有 ID，而且相同，就继续往后数。",
    ),
    input(draw) {
      const run = (least) => Array.from({ length: draw.number(least, 4) }, () => draw.number(10, 12));
      const start = run(1);
      // Either list may end where the shared part does, and so may both.
      const going = (first) => [...start, ...draw.pick([[], [first, ...run(1)]])];
      return { ours: going(20), theirs: going(30) };
    },
    expected: ({ ours, theirs }) => sharedIds(ours, theirs),
    explain(got, { ours, theirs }, expected) {
      if (got === -1) {
        return say(
          "A list may end before any ID differs. All of its IDs count then.",
          "列表可能还没出现差异就结束了，这时它的所有 ID 都要算上。",
        );
      }
      if (got === ours.filter((id, i) => id === theirs[i]).length) {
        return say("IDs that agree later on do not count.", "出现差异之后再相同的 ID 不算。");
      }
      return got === Math.min(ours.length, theirs.length)
        ? say("They differ before either ends.", "两个列表都还没结束，就已经出现差异了。")
        : got === expected + 1 &&
          say(
            "The first ID that differs is not one of those that agree.",
            "第一个不同的 ID 不能算在相同的部分里。",
          );
    },
  }),
  "round-as-the-server": trials({
    hint: say(
      "toPrecision counts all digits, and toFixed those after the point.",
      "toPrecision 数的是全部有效数字，toFixed 只数小数点后的位数。",
    ),
    input: (draw) => ({ value: draw.number(10_000_000, 99_999_999) / draw.pick([1e5, 1e6, 1e7]) }),
    expected: ({ value }) => Number(value.toPrecision(6)),
    explain(got, { value }) {
      if (got === Number(value.toFixed(6))) {
        return say(
          "That keeps six digits after the point, and the server six in all.",
          "这样保留的是小数点后六位，而服务器一共只保留六位。",
        );
      }
      if (got === Number(value.toFixed(4))) {
        return say(
          "How many are left after the point depends on those before it.",
          "小数点后能留几位，取决于小数点前有几位。",
        );
      }
      return got === Number(String(value).slice(0, 7)) &&
        say("That cuts digits off, and the server rounds.", "这是直接截掉了后面的数字，而服务器做的是舍入。");
    },
  }),
};
