/** From what was typed to the prompt, by the library's steps. */
import { type ApplyChatTemplateOptions, templateVariables } from "../../../../lib/core/format/mod.ts";
import type { RequestOptions } from "../../../../lib/explain/request.ts";
import {
  checkTemplate,
  diff,
  diffView,
  findIgnored,
  parseJson,
  readRequest,
  TemplateError,
} from "../../../../lib/mod.ts";
import type { TemplateFinding, Tokenizer, TrainOn } from "../../../../lib/mod.ts";
import { checkValue, integerFrom, isRecord } from "../../../../lib/core/host/mod.ts";
import { describeUnknown } from "../../../../lib/core/tokenizer/mod.ts";
import { stringifyJson } from "../../../../lib/core/jinja/mod.ts";
import { buildTrace } from "../../../../lib/explain/trace.ts";
import { withTemplateInputs } from "../../../../lib/steps/helpers/template-inputs.ts";
import { renderPrompt } from "../../../../lib/steps/render.ts";
import { caption } from "../../../../lib/view/chips.ts";
import { reasonsLegend, tracedChips } from "../../../../lib/view/traced.ts";
import { parseMessages } from "../input.ts";
import type { State } from "../state.ts";
import { type ModelSource, tokenizerOf } from "./tokenizers.ts";

/** A template can write far more than a page has the memory to trace. */
const MOST_CHARACTERS = 500_000;
const MOST_DRAWN = 20_000;

const EDITORS = {
  tools: { accepts: Array.isArray, remedy: "a list of JSON schemas, or nothing" },
  variables: { accepts: isRecord, remedy: 'an object such as { "enable_thinking": false }, or nothing' },
};

export function readEditor<T>(state: State, editor: keyof typeof EDITORS | "messages"): T | undefined {
  if (editor !== "messages" && !state[editor].trim()) return undefined;
  try {
    if (editor === "messages") return parseMessages(state.messages) as T;
    const value = parseJson<T>(state[editor]);
    checkValue("The JSON", value, EDITORS[editor]);
    return value;
  } catch (error) {
    const { message } = error as Error;
    const line = Number(/^Invalid JSON at line (\d+)/.exec(message)?.[1] ?? 1);
    throw Object.assign(new Error(`In the ${editor}: ${message}`), { editor, line });
  }
}

/** The template, if it was edited, and its variables. */
export function templateOptions(state: State): RequestOptions {
  const variables = readEditor<object>(state, "variables") ?? {};
  if ("train_on" in variables) {
    throw new TypeError(
      "In the variables: train_on is the Train setting of the Tokens view. Choose it there.",
    );
  }
  return { ...variables, ...state.template !== null && { chat_template: state.template } };
}

export function readState(tokenizer: Tokenizer, state: State) {
  const body = readEditor(state, "messages");
  if (Array.isArray(body) && !body.length) throw new RangeError("There are no messages yet. Add one.");
  if (isRecord(body) && "role" in body && "content" in body) {
    throw new TypeError("This is one message, and a conversation is a list. Put [ and ] around it.");
  }
  const tools = readEditor<object[]>(state, "tools");
  const as = (state.ending || undefined) as RequestOptions["as"];
  const given = templateOptions(state);
  const settings = { ...given, ...tools?.length && { tools }, as };
  const request = readRequest(tokenizer, body, settings);
  const { rejected } = request.conversation;
  if (rejected && state.side === "rejected") request.conversation = rejected;
  if (tools?.length && request.conversation.tools?.length) {
    request.warnings.push(
      "The body's own tools have no effect. Empty the Tools editor, which overrides them.",
    );
  }
  if (withTemplateInputs(request.conversation, request.options).padding) {
    throw new TypeError("padding is for a batch, and this page shows one conversation. Remove it.");
  }
  const { length } = renderPrompt(tokenizer, request.conversation, request.options).text;
  if (length <= MOST_CHARACTERS) return { ...request, isPair: Boolean(rejected) };
  const [has, most] = [length, MOST_CHARACTERS].map((count) => count.toLocaleString("en"));
  throw new RangeError(
    `The prompt has ${has} characters, and this page takes ${most}. Shorten the messages, or what the template writes.`,
  );
}

export function maxLengthOf({ max_length }: State): number | undefined {
  if (max_length) checkValue("The maximum length", Number(max_length), integerFrom(1));
  return max_length ? Number(max_length) : undefined;
}

async function traceState(model: ModelSource, state: State) {
  const tokenizer = await tokenizerOf(model);
  const { conversation, options, warnings, isPair } = readState(tokenizer, state);
  const traceWith = (length: object) =>
    buildTrace(tokenizer, conversation, { ...options, ...length, train_on: state.train_on as TrainOn });
  let traced = traceWith({});
  const [max_length, { length }] = [maxLengthOf(state) ?? Infinity, traced.tokens];
  if (length > max_length) {
    traced = traceWith({ max_length, truncation: true });
    warnings.push(`The prompt has ${length} tokens, and the maximum length cuts it to ${max_length}.`);
  }
  if (isPair) {
    warnings.push(`This is the ${state.side} side of a preference pair. Choose Side to see the other.`);
  }
  // The warning at loading goes to the worker's console, which nobody sees.
  if (tokenizer.variants.unknown) warnings.push(describeUnknown(tokenizer.variants.unknown));
  const read = stringifyJson({ messages: conversation.messages, tools: options.tools ?? conversation.tools });
  return { ...traced, warnings: [...warnings, ...traced.warnings], isPair, read };
}

export type Traced = Awaited<ReturnType<typeof traceState>>;

/**
 * What a keystroke needs, and the whole trace for when something is selected. The two large parts go as JSON, which
 * reaches the page several times faster than thousands of objects do.
 */
export async function tracePrompt(model: ModelSource, state: State) {
  const traced = await traceState(model, state);
  const { tokens, template, warnings, isPair } = traced;
  // Chips leave out their source. Otherwise a new line in the template would redraw every chip.
  const drawn = tokens.slice(0, MOST_DRAWN).map((token) => ({ ...token, sources: [] }));
  const chips = tracedChips(drawn).map((chip) => ({
    ...chip,
    tokens: chip.tokens.map((lines) => [lines.join(" ").trim()]),
  }));
  let legend = reasonsLegend(tokens.map(({ reason }) => reason));
  if (drawn.length < tokens.length) {
    legend += caption(
      `The first ${MOST_DRAWN.toLocaleString("en")} are drawn. Show text or input_ids for all.`,
    );
  }
  return {
    chips: JSON.stringify(chips),
    whole: JSON.stringify(traced),
    count: tokens.length,
    legend,
    template,
    warnings,
    isPair,
  };
}

export type Answer = Awaited<ReturnType<typeof tracePrompt>>;

export async function findNoEffect(model: ModelSource, state: State) {
  const tokenizer = await tokenizerOf(model);
  const { conversation, options, ignored } = readState(tokenizer, state);
  return [
    ...ignored,
    ...findIgnored(tokenizer, conversation, options as ApplyChatTemplateOptions),
  ];
}

let checked: { key: string; findings: TemplateFinding[] } | undefined;

/** Checks the template in the editor. That takes many renders, so it is not done again when only a message changed. */
export async function checkEdited(model: ModelSource, state: State, chat_template: string) {
  const tokenizer = await tokenizerOf(model);
  const key = JSON.stringify([model.source, chat_template, state.variables]);
  if (checked?.key !== key) {
    const variables = templateVariables(templateOptions(state));
    checked = { key, findings: checkTemplate(tokenizer, { ...variables, chat_template }) };
  }
  return checked.findings;
}

/** A shortened view tells the reader to open its table. Remove that hint, since only a notebook has one. */
const OF_TABLE = /, which this view\S+ \.table[^…<]* shows| This view\S+ \.table has every token\./g;

/** The same conversation through two models, or two templates, and what each side ignored of it. */
export async function compare(model: ModelSource, other: ModelSource, state: State) {
  async function sideOf(side: "A" | "B", model: ModelSource, template: string | null) {
    const name = `${model.name} with ${template === null ? "its own" : "an edited"} template`;
    try {
      const traced = await traceState(model, { ...state, template });
      const ignored = await findNoEffect(model, { ...state, template });
      return { name, traced, ignored: ignored.map(({ message }) => ({ side, message })) };
    } catch (error) {
      const { message, line } = error as TemplateError;
      const editor = error instanceof TemplateError && (side === "A" ? "template" : "other_template");
      throw Object.assign(new Error(`In ${side}, ${name}: ${message}`), editor && { editor, line });
    }
  }
  const a = await sideOf("A", model, state.template);
  const b = await sideOf("B", other, state.other_template);
  const html = await diffView(diff(a.traced, b.traced), { a: a.name, b: b.name }).toHTML();
  return {
    html: html.replace(OF_TABLE, ""),
    template: b.traced.template,
    ignored: [...a.ignored, ...b.ignored],
  };
}
