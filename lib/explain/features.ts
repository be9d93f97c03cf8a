/** What a template supports, found by trying it. */
import { asParts, type Message } from "../core/messages/messages.ts";
import { CHAT_RULES, type RenderOptions } from "../core/format/options.ts";
import { profileOf } from "../core/format/profile.ts";
import type { Prompt } from "../core/format/prompt.ts";
import { getChatTemplate, renderPrompt } from "../steps/render.ts";
import { describeTemplate, TemplateError } from "../core/jinja/render.ts";
import type { Tokenizer } from "../core/tokenizer/tokenizer.ts";
import { droppedInput, lookupsOf } from "./dropped.ts";

export interface Feature {
  feature: string;
  supported: boolean;
  /** What the template wrote, or its own words if it refused. */
  detail: string;
}

type Try = (messages: Message[], options?: RenderOptions) => Prompt;
/** The answer, or a detail that counts as a yes unless it is empty. */
type Probe = (run: Try) => boolean | string;

const system = { role: "system", content: "SYSTEM-TEXT" };
const user = { role: "user", content: "USER-TEXT" };
const reply = { role: "assistant", content: "REPLY-TEXT" };
const result = { role: "tool", name: "look_up", tool_call_id: "call00001", content: "RESULT-TEXT" };
const tools = [{
  type: "function",
  function: {
    name: "look_up",
    description: "TOOL-TEXT",
    parameters: {
      type: "object",
      properties: { key: { type: "string", description: "A key" } },
      required: ["key"],
    },
  },
}];
const calling = (...values: unknown[]): Message => ({
  role: "assistant",
  content: "",
  tool_calls: values.map((value, i) => ({
    id: `call0000${i + 1}`,
    type: "function",
    function: { name: "look_up", arguments: value },
  })),
});
/** Templates look for reasoning under different names. */
const reasoned = { ...reply, reasoning_content: "THOUGHT", reasoning: "THOUGHT", thinking: "THOUGHT" };

const holds = (prompt: Prompt, ...texts: string[]) => texts.every((text) => prompt.text.includes(text));
const callWith = (run: Try, value: unknown) => run([user, calling(value)], { tools });

const PROBES: Record<string, Probe> = {
  "system message": (run) => holds(run([system, user]), system.content),
  "default system message": (run) => {
    const given = run([system, user]).text.split(system.content);
    const bare = run([user]).text;
    const fits = given.length === 2 && bare.startsWith(given[0]) && bare.endsWith(given[1]);
    return fits && bare.slice(given[0].length, bare.length - given[1].length).trim();
  },
  "later system message": (run) => holds(run([user, reply, system, user]), system.content),
  "same role twice": (run) => holds(run([user, { ...user, content: "AGAIN" }]), user.content, "AGAIN"),
  "content parts": (run) => profileOf(run([asParts(user)])).rolesWithParts.includes("user"),
  "keeps whitespace": (run) => holds(run([{ role: "user", content: " USER-TEXT " }]), " USER-TEXT "),
  "writes BOS": (run) => holds(run([user], { bos_token: "BOS-TOKEN" }), "BOS-TOKEN"),
  "generation prompt": (run) => profileOf(run([user])).generationPrompt,
  "end-of-turn marker": (run) => profileOf(run([user, reply])).stop ?? false,
  "generation blocks": (run) => describeTemplate(run([user]).template).hasGeneration,
  "tools": (run) => holds(run([user], { tools }), "TOOL-TEXT"),
  "tool calls, arguments as an object": (run) => holds(callWith(run, { key: "VALUE" }), "VALUE"),
  "tool calls, arguments as a string": (run) => {
    const prompt = callWith(run, '{"key": "VALUE"}');
    return holds(prompt, "VALUE") && !droppedInput(prompt).some(({ kind }) => kind === "encoded twice");
  },
  "parallel tool calls": (run) =>
    holds(run([user, calling({ key: "ONE" }, { key: "TWO" })], { tools }), "ONE", "TWO"),
  "tool results": (run) => holds(run([user, calling({ key: "VALUE" }), result], { tools }), result.content),
  "documents": (run) => holds(run([user], { documents: [{ title: "Title", text: "DOCUMENT" }] }), "DOCUMENT"),
  "reasoning in the last turn": (run) => holds(run([user, reasoned]), "THOUGHT"),
  "reasoning in earlier turns": (run) => holds(run([user, reasoned, user]), "THOUGHT"),
  "a prompt is a prefix of the next": (run) => {
    const next = run([user, reply, user], { add_generation_prompt: true }).text;
    return next.startsWith(run([user], { add_generation_prompt: true }).text);
  },
  "own variables": (run) => {
    const prompt = run([user], { add_generation_prompt: true });
    const [template, lookups] = [prompt.template, lookupsOf(prompt)];
    // A name that the template also sets is an option only if it is looked up before there is any reply.
    const isOption = (name: string) => lookups.has(name) || !new RegExp(`set\\s+${name}\\b`).test(template);
    return describeTemplate(template).variables
      .filter((name) => name !== "messages" && !Object.hasOwn(CHAT_RULES, name) && !name.endsWith("_token"))
      .filter(isOption).join(", ");
  },
};

function answer(feature: string, probe: Probe, run: Try): Feature {
  try {
    const found = probe(run);
    return { feature, supported: Boolean(found), detail: typeof found === "string" ? found : "" };
  } catch (error) {
    if (!(error instanceof TemplateError)) throw error;
    return { feature, supported: false, detail: `refused at line ${error.line}: ${error.reason}` };
  }
}

/**
 * Lists what a template supports, by trying small conversations. `options` chooses the template, and holds any
 * variables that it needs.
 *
 * @example
 * ```ts
 * import assert from "node:assert/strict";
 * import { loadTokenizer, probeTemplate } from "tokenwalk";
 *
 * const features = probeTemplate(await loadTokenizer("smollm2"));
 * assert.equal(features.find(({ feature }) => feature === "tools")?.supported, false);
 * ```
 */
export function probeTemplate(tokenizer: Tokenizer, options: RenderOptions = {}): Feature[] {
  describeTemplate(getChatTemplate(tokenizer, options));
  const now = options.now ?? new Date();
  const plain: Try = (messages, more) => renderPrompt(tokenizer, messages, { ...options, now, ...more });
  // Some templates render nothing without tools, or without content parts. They are probed in the way that they take.
  const ways: Try[] = [
    plain,
    (messages, more) => plain(messages, { tools, ...more }),
    (messages, more) => plain(messages.map(asParts), more),
  ];
  const simplest = (run: Try) =>
    answer("a string as content, with no tools", (run) => holds(run([user]), user.content), run);
  const run = ways.find((way) => simplest(way).supported) ?? plain;
  return [simplest(plain), ...Object.entries(PROBES).map(([feature, probe]) => answer(feature, probe, run))];
}
