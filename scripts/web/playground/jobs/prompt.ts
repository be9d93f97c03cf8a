/** From what was typed to the prompt, by the library's steps. */
import { type ApplyChatTemplateOptions, templateVariables } from "../../../../lib/core/format/mod.ts";
import type { RequestOptions } from "../../../../lib/explain/request.ts";
import { checkTemplate, diff, diffView, findIgnored, parseJson, readRequest } from "../../../../lib/mod.ts";
import type { TemplateFinding, Tokenizer, TrainOn } from "../../../../lib/mod.ts";
import { checkValue, isRecord } from "../../../../lib/core/host/mod.ts";
import { describeUnknown } from "../../../../lib/core/tokenizer/mod.ts";
import { buildTrace } from "../../../../lib/explain/trace.ts";
import { withTemplateInputs } from "../../../../lib/steps/helpers/template-inputs.ts";
import { renderPrompt } from "../../../../lib/steps/render.ts";
import { caption } from "../../../../lib/view/chips.ts";
import { reasonsLegend, tracedChips } from "../../../../lib/view/traced.ts";
import type { State } from "../state.ts";
import { type ModelSource, tokenizerOf } from "./tokenizers.ts";

/** A template can write far more than a page has the memory to trace. */
const MOST_CHARACTERS = 500_000;
const MOST_DRAWN = 20_000;

const EDITORS = {
  messages: {
    accepts: (value: unknown) => Array.isArray(value) || isRecord(value),
    remedy: 'a list such as [{ "role": "user", "content": "Hi" }], a request\'s body or a dataset\'s row',
  },
  tools: { accepts: Array.isArray, remedy: "a list of JSON schemas, or nothing" },
  variables: { accepts: isRecord, remedy: 'an object such as { "enable_thinking": false }, or nothing' },
};

export function readEditor<T>(state: State, editor: keyof typeof EDITORS): T | undefined {
  if (editor !== "messages" && !state[editor].trim()) return undefined;
  try {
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
  const tools = readEditor<object[]>(state, "tools");
  const as = (state.ending || undefined) as RequestOptions["as"];
  const given = templateOptions(state);
  const settings = { ...given, ...tools?.length && { tools }, as };
  const request = readRequest(tokenizer, body, settings);
  if (tools?.length && request.conversation.tools?.length) {
    request.warnings.push(
      "The body's own tools have no effect. Empty the Tools editor, which overrides them.",
    );
  }
  if (withTemplateInputs(request.conversation, request.options).padding) {
    throw new TypeError("padding is for a batch, and this page shows one conversation. Remove it.");
  }
  const { length } = renderPrompt(tokenizer, request.conversation, request.options).text;
  if (length <= MOST_CHARACTERS) return request;
  const [has, most] = [length, MOST_CHARACTERS].map((count) => count.toLocaleString("en"));
  throw new RangeError(
    `The prompt has ${has} characters, and this page takes ${most}. Use tokenwalk inspect.`,
  );
}

async function traceState(model: ModelSource, state: State) {
  const tokenizer = await tokenizerOf(model);
  const { conversation, options, warnings } = readState(tokenizer, state);
  const traced = buildTrace(tokenizer, conversation, { ...options, train_on: state.train_on as TrainOn });
  const contents = conversation.messages.map(({ content }) => typeof content === "string" ? content : null);
  // The warning at loading goes to the worker's console, which nobody sees.
  if (tokenizer.variants.unknown) warnings.push(describeUnknown(tokenizer.variants.unknown));
  return { ...traced, warnings: [...warnings, ...traced.warnings], contents };
}

export type Traced = Awaited<ReturnType<typeof traceState>>;

/**
 * What a keystroke needs, and the whole trace for when something is selected. The two large parts go as JSON, which
 * reaches the page several times faster than thousands of objects do.
 */
export async function tracePrompt(model: ModelSource, state: State) {
  const traced = await traceState(model, state);
  const { tokens, template, warnings } = traced;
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

/** The same conversation through two models, or two templates. */
export async function compare(model: ModelSource, other: ModelSource, state: State) {
  const a = await traceState(model, state);
  const b = await traceState(other, { ...state, template: state.other_template });
  const nameOf = ({ name }: ModelSource, template: string | null) =>
    `${name} with ${template === null ? "its own" : "an edited"} template`;
  const names = { a: nameOf(model, state.template), b: nameOf(other, state.other_template) };
  const html = await diffView(diff(a, b), names).toHTML();
  return { html: html.replace(OF_TABLE, ""), template: b.template };
}
