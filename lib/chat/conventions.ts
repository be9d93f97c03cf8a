/** How a template opens and closes a reply, learnt by rendering a few tiny conversations. */
import { type Input, render, type Rendered, type Span, TemplateError } from "../template/render.ts";
import { asParts, type Conversation, type Message } from "./messages.ts";
import type { Prompt } from "../steps/render.ts";

export interface Conventions {
  /** What `add_generation_prompt` appends, and how much of that also stands before a finished reply. */
  generationPrompt: string;
  header: string;
  /** All that follows a user's or a tool's last character in a serving prompt, and the part that replies keep. */
  leads: Map<string, { whole: string; kept: string }>;
  /** The marker that closes a reply, and the one that closes a tool call. */
  stop?: string;
  callStop?: string;
  /** A reply has no closing marker of its own: the next turn's first marker ends it. */
  stoppedByNextTurn: boolean;
}

/** The usual shape of a control token, such as `<|im_end|>` or `[/INST]`, whatever the tokenizer makes of it. */
export const MARKER = /<[^<>\s]+>|\[[^[\]\s"{]+\]/g;
const WORD = new RegExp(`${MARKER.source}|\\w+|[^]`, "g");

/** The start that two texts share, never ending inside a word or a marker: `<think>` and `<tool_call>` share none. */
export function sharedStart(model: string, text: string): string {
  let length = 0;
  for (const word of model.match(WORD) ?? []) {
    if (!text.startsWith(word, length)) break;
    length += word.length;
  }
  return model.slice(0, length);
}

/** The longest start of `model` that stands anywhere in `text`. */
function longestStartIn(text: string, model: string): string {
  let found = "";
  for (const word of model.match(WORD) ?? []) {
    if (!text.includes(found + word)) break;
    found += word;
  }
  return found;
}

/** The field of its message that an input lies in, such as `content` or `tool_calls`. */
export function fieldOf(input: Input): string | number | undefined {
  while (input.parent?.parent?.parent) input = input.parent;
  return input.parent?.parent ? input.key : undefined;
}

/** Whether a span is what somebody said or supplied. Roles, names and settings belong to the framing. */
export function isSaid({ input }: Span): boolean {
  if (!input) return false;
  if (input.index < 0) return input.root === "tools" || input.root === "documents";
  const field = fieldOf(input);
  return field !== "role" && field !== "name";
}

/** The framing after message `index`: up to the next thing said, and the part written during that message's turn. */
function after(rendered: Rendered | undefined, index: number): { gap: string; own?: string } | undefined {
  if (!rendered) return undefined;
  const { spans, text } = rendered;
  const last = spans.filter((span) => isSaid(span) && span.input!.index === index && span.turn <= index).at(
    -1,
  );
  if (!last) return undefined;
  const rest = spans.slice(spans.indexOf(last) + 1);
  const gap = text.slice(last.end, rest.find(isSaid)?.start);
  const turnEnd = rest.find((span) => span.turn !== index)?.start ?? text.length;
  return { gap, own: last.turn === index ? gap.slice(0, turnEnd - last.end) : undefined };
}

const lastMarker = (text = ""): string | undefined => text.match(MARKER)?.at(-1);

function probe({ template, variables }: Prompt): Conventions {
  function attempt(messages: Conversation, add_generation_prompt = false): Rendered | undefined {
    try {
      return render(template, { ...variables, messages, add_generation_prompt }, { now: new Date(0) });
    } catch (error) {
      if (!(error instanceof TemplateError)) throw error;
    }
  }
  // Some templates take content only as a list of parts, and some take tool arguments only as a string.
  const takesText = after(attempt([{ role: "user", content: "Q" }]), 0);
  const say = (role: string, content: string): Message =>
    takesText ? { role, content } : asParts({ role, content });
  const [user, reply] = [say("user", "Q"), say("assistant", "A")];
  const id = "call00001";
  const call = [{ key: "value" }, '{"key": "value"}'].map((given): Message => ({
    ...say("assistant", ""),
    tool_calls: [{ id, type: "function", function: { name: "f", arguments: given } }],
  })).find((call) => attempt([user, call])) ?? reply;
  const result = { ...say("tool", "R"), name: "f", tool_call_id: id };

  const leads: Conventions["leads"] = new Map();
  for (const history of [[user], [user, call, result]]) {
    const index = history.length - 1;
    const whole = after(attempt(history, true), index)?.gap;
    const replied = after(attempt([...history, reply]), index)?.gap;
    if (whole === undefined || replied === undefined) continue;
    leads.set(history[index].role, { whole, kept: sharedStart(whole, replied) });
  }
  const whole = leads.get("user")?.whole ?? "";
  const generationPrompt = whole.slice(sharedStart(whole, after(attempt([user]), 0)?.gap ?? "").length);
  const [header] = [[user, reply], [user, reply, user]]
    .map((history) => longestStartIn(after(attempt(history), 0)?.gap ?? generationPrompt, generationPrompt))
    .sort((a, b) => a.length - b.length);

  const final = after(attempt([user, reply]), 1);
  const followed = after(attempt([user, reply, user]), 1);
  const stop = lastMarker(followed?.own ?? sharedStart(final?.gap ?? "", followed?.gap ?? ""));
  const open = after(attempt([user, call]), 1)?.gap ?? "";
  const answered = attempt([user, call, result]);
  const callStop = open.match(MARKER)?.filter((marker) => marker !== stop && answered?.text.includes(marker))
    .at(-1);
  return {
    generationPrompt,
    header,
    leads,
    stop,
    callStop,
    stoppedByNextTurn: !stop && followed?.own !== undefined && !followed.own,
  };
}

const learnt = new Map<string, Map<string, Conventions>>();

let latest: { template: string; variables: Prompt["variables"]; known: Conventions } | undefined;

/** The rows of a dataset mostly share their settings, and comparing those is quicker than making a key of them. */
function isLikeLatest({ template, variables }: Prompt): boolean {
  const names = Object.keys(variables);
  if (latest?.template !== template || names.length !== Object.keys(latest.variables).length) return false;
  return names.every((name) => {
    const [before, now] = [latest!.variables[name], variables[name]];
    if (name === "tools" || name === "documents") return !before === !now;
    return before === now && (typeof now !== "object" || now === null);
  });
}

/** Settings such as `enable_thinking` change the generation prompt, so each set of them is probed once. */
export function conventionsOf(prompt: Prompt): Conventions {
  if (isLikeLatest(prompt)) return latest!.known;
  const { tools, documents, add_generation_prompt: _, ...settings } = prompt.variables;
  const key = JSON.stringify(
    [!tools, !documents, settings],
    (_, value) => typeof value === "bigint" ? `${value}` : value,
  );
  if (learnt.size > 64) learnt.clear();
  const known = learnt.get(prompt.template) ?? new Map<string, Conventions>();
  if (known.size > 64) known.clear();
  if (!known.has(key)) learnt.set(prompt.template, known.set(key, probe(prompt)));
  latest = { template: prompt.template, variables: prompt.variables, known: known.get(key)! };
  return latest.known;
}
