/** The spans of a reply that a dataset's flags leave out of training. */
import type { Trained } from "../messages/trained.ts";
import { isContent, type Key, type Origin, type Reply } from "./prompt.ts";
import { overlapping, type Range } from "./ranges.ts";

/** Where a part went in the message that the template was given: the keys that lead to it, and its range in that string. */
export interface PartPlace {
  keys: Key[];
  from: number;
  to: number;
  /** Reasoning and tool calls have markers of their own around them, which are trained or left out with them. */
  isFramed: boolean;
}

export const wholeOf = (keys: Key[], isFramed: boolean): PartPlace => ({
  keys,
  from: 0,
  to: Infinity,
  isFramed,
});

function findPart(
  { keys, from, to, isFramed }: PartPlace,
  contents: Origin[],
  reply: Range,
): Range | undefined {
  const isUnder = (origin: Origin) => keys.every((key, i) => origin.keys[i + 2] === key);
  const own = contents.filter((origin) => isUnder(origin) && origin.from < to && (origin.to > from || !from));
  if (!own.length) return undefined;
  const [first, last] = [own[0], own[own.length - 1]];
  let start = first.start + Math.max(0, from - first.from);
  let end = last.end - Math.max(0, last.to - to);
  if (isFramed && start === first.start) start = contents[contents.indexOf(first) - 1]?.end ?? reply.start;
  if (isFramed && end === last.end) end = contents[contents.indexOf(last) + 1]?.start ?? reply.end;
  return { start, end };
}

/** The spans of a reply that are not trained. `places` has one entry for each part of its content. */
export function findLeftOut(
  reply: Omit<Reply, "left_out">,
  trained: Trained,
  places: PartPlace[],
  origins: Origin[],
): Range[] {
  const { start, stop, end } = reply;
  if (typeof trained === "boolean") return trained ? [] : [{ start, end }];
  const contents = overlapping(origins, start, end).filter(isContent);
  const exceptions = [
    ...places.filter((_, i) => trained.content[i] !== trained.framing),
    ...trained.tool_calls.flatMap((flag, i) =>
      flag === trained.framing ? [] : wholeOf(["tool_calls", i], true)
    ),
  ];
  const ranges = exceptions.flatMap((place) => findPart(place, contents, { start, end: stop }) ?? []);
  ranges.sort((a, b) => a.start - b.start);
  if (trained.framing) return ranges;
  // The exceptions are what is trained, so all between them is left out.
  const starts = [start, ...ranges.map((range) => range.end)];
  return starts.map((from, i) => ({ start: from, end: ranges[i]?.start ?? end })).filter((r) =>
    r.start < r.end
  );
}
