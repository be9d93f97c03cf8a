/** The flags with which a dataset says what is trained, and the stretches of a prompt that they leave out. */
import { isRecord } from "../options.ts";
import type { Message } from "./messages.ts";
import { isContent, type Key, type Origin, type Reply } from "./prompt.ts";
import { overlapping, type Range } from "./ranges.ts";

/** OpenAI, axolotl, ms-swift, verl and LLaMA-Factory each have their own name for it. */
export const TRAIN_FLAGS = ["weight", "train", "loss", "loss_mask", "loss_weight"];

/** Whether a message is trained or, where its parts differ in that, each of them. `framing` is all the rest. */
export type Trained = boolean | { framing: boolean; content: boolean[]; tool_calls: boolean[] };

/** A flag's meaning, also as a table stores it: `0.0` or `"False"`. Undefined if it has none. */
export function readFlag(value: unknown): boolean | undefined {
  const text = typeof value?.valueOf() === "object" ? "" : String(value).trim().toLowerCase();
  if (text === "true" || text === "false") return text === "true";
  return text && Number(text) >= 0 ? Number(text) > 0 : undefined;
}

/** What the flags on a message or a part say. One that is off outweighs the others. */
export function flagOf(holder: unknown): boolean | undefined {
  if (!isRecord(holder)) return undefined;
  let found: boolean | undefined;
  for (const name of TRAIN_FLAGS) {
    if (holder[name] != null && found !== false) found = readFlag(holder[name]) ?? found;
  }
  return found;
}

/** Only replies are trained. A part's own flag outweighs its message's. */
export function readTrained(message: Message): Trained {
  if (message.role !== "assistant") return false;
  const framing = flagOf(message) ?? true;
  const each = (parts: unknown) => Array.isArray(parts) ? parts.map((part) => flagOf(part) ?? framing) : [];
  const [content, tool_calls] = [each(message.content), each(message.tool_calls)];
  const all = [...content, ...tool_calls];
  if (message.content && typeof message.content === "string") all.push(framing);
  if (all.every((trained) => trained === all[0])) return all[0] ?? framing;
  return { framing, content, tool_calls };
}

/** Where a part stands in the message that the template was given: under these keys, at this range of a string. */
export interface PartPlace {
  keys: Key[];
  from: number;
  to: number;
  /** Reasoning and tool calls have markers of their own around them, which share their fate. */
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

/** The stretches of a reply that are not trained. `places` has one entry for each part of its content. */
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
