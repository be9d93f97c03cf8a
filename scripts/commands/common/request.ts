/** One conversation from a file: a list of messages, an OpenAI-style request body, or a dataset's row. */
import { droppedInput } from "../../../lib/explain/dropped.ts";
import { type Conversation, nextTurn } from "../../../lib/chat/messages.ts";
import type { Ignored } from "../../../lib/chat/misplaced.ts";
import type { RenderOptions } from "../../../lib/chat/options.ts";
import { getChatTemplate, renderPrompt } from "../../../lib/steps/render.ts";
import { parseRow, readRows } from "../../../lib/dataset/read.ts";
import { RowError, RULES } from "../../../lib/dataset/rules.ts";
import { readColumns, readExample, readVariables } from "../../../lib/chat/shapes.ts";
import type { RawRow } from "../../../lib/dataset/raw-rows.ts";
import { checkValue, integerFrom, isRecord, oneOf, warn } from "../../../lib/options.ts";
import { describeTemplate, TemplateError } from "../../../lib/template/render.ts";
import type { Tokenizer } from "../../../lib/tokens/tokenizer.ts";
import { COMMON_FLAGS, wholeNumber } from "./flags.ts";
import { inputOf } from "./streams.ts";

export const REQUEST_FLAGS = {
  ...COMMON_FLAGS,
  row: { value: "N", help: "Which row of a dataset, counted from 0" },
  as: {
    value: "MODE",
    help: `serving (open a reply), training (end with the last message) or prefill (continue it). The default
      is training after an assistant's message, and serving otherwise`,
  },
} as const;

export interface Body {
  place: string;
  fields: Record<string, unknown>;
}

export interface Request {
  messages: Conversation;
  options: RenderOptions;
  /** The room that the body asks for the reply. */
  max_tokens?: number;
  /** Template variables that stand where a server would not look for them. */
  misplaced: Ignored[];
}

const MODES: Record<string, RenderOptions> = {
  serving: { add_generation_prompt: true },
  training: { add_generation_prompt: false },
  prefill: { add_generation_prompt: false, continue_final_message: true },
};

/** Template variables that a body does hold at its top. */
const TOP_LEVEL =
  /^(messages|system|tools|functions|documents|add_generation_prompt|continue_final_message)$/;

function located<T>(place: string, read: () => T): T {
  try {
    return read();
  } catch (error) {
    if (!(error instanceof RowError)) throw error;
    const remedy = error.rule.startsWith("unknown") ? ` ${RULES[error.rule].remedy}` : "";
    throw new Error(`${place}: ${error.message}${remedy}`);
  }
}

export async function readBody(file: string | undefined, rowFlag?: string): Promise<Body> {
  const [source, wanted] = [inputOf(file), wholeNumber("--row", rowFlag, 0)];
  const place = typeof source === "string" ? source : "standard input";
  let found: RawRow | undefined;
  let seen = 0;
  for await (const rows of readRows(source)) {
    found ??= rows[(wanted ?? 0) - seen];
    if ((seen += rows.length) > (wanted ?? 1)) break;
  }
  if (!found) {
    throw new Error(seen ? `${place} has ${seen} rows. Use --row 0 to ${seen - 1}.` : `${place} is empty.`);
  }
  const first = located(place, () => readColumns(parseRow(found!)));
  if (wanted === undefined && seen > 1) {
    warn(`${place} has several rows, and this is row 0. --row chooses another.`);
  }
  // OpenAI's client library merges extra_body into the body.
  return { place, fields: { ...first, ...isRecord(first.extra_body) && first.extra_body } };
}

/** Whether the template takes these messages, and writes the content of each. */
function holdsAll(tokenizer: Tokenizer, messages: Conversation, options: RenderOptions): boolean {
  try {
    const dropped = droppedInput(renderPrompt(tokenizer, messages, options));
    return !dropped.some(({ kind, path }) => kind !== "cut" && /^messages\[\d+\](\.content)?$/.test(path));
  } catch (error) {
    if (error instanceof TemplateError) return false;
    throw error;
  }
}

/**
 * A list of messages goes to the template as it is, so the prompt is Python's. Only where the template cannot take
 * that list is it read as the audit reads it, with content parts joined and roles in lower case.
 */
function chooseMessages(tokenizer: Tokenizer, { place, fields }: Body, options: RenderOptions): Conversation {
  const given = fields.messages as Conversation;
  const isList = Array.isArray(given) && given.length > 0 && !fields.system &&
    given.every((one) => isRecord(one) && typeof one.role === "string");
  if (isList && holdsAll(tokenizer, given, options)) return given;
  const { literals } = describeTemplate(getChatTemplate(tokenizer, options));
  const read = () => located(place, () => readExample(fields, { literals, flaws: [] }).messages);
  if (!isList) return read();
  let messages: Conversation;
  try {
    messages = read();
  } catch (error) {
    warn((error as Error).message);
    return given;
  }
  if (!holdsAll(tokenizer, messages, options)) return given;
  warn(
    "The template cannot take these messages as they are, so they were read as the audit reads a row.",
  );
  return messages;
}

/** Flags outweigh the body. */
export function makeRequest(tokenizer: Tokenizer, body: Body, flagged: RenderOptions, as?: string): Request {
  const { place, fields } = body;
  const { chat_template, add_generation_prompt, continue_final_message } = fields;
  const settings = {
    chat_template,
    ...located(place, () => readVariables(fields)),
    ...flagged,
  } as RenderOptions;
  const messages = chooseMessages(tokenizer, body, settings);

  if (as !== undefined) checkValue("--as", as, oneOf(...Object.keys(MODES)));
  const opens = add_generation_prompt ??
    (!continue_final_message && nextTurn(messages).add_generation_prompt);
  const mode = as ? MODES[as] : { add_generation_prompt: opens, continue_final_message } as RenderOptions;

  // `valueOf` reads 100.0 as 100.
  const max_tokens = (fields.max_completion_tokens ?? fields.max_tokens)?.valueOf();
  if (max_tokens !== undefined) checkValue(`${place}: max_tokens`, max_tokens, integerFrom(0));
  const misplaced = describeTemplate(getChatTemplate(tokenizer, settings)).variables
    .filter((name) => fields[name] != null && !(name in settings) && !TOP_LEVEL.test(name))
    .map((path): Ignored => {
      const message = `${path} has no effect at the top of the body. Move it into chat_template_kwargs.`;
      return { kind: "wrong layer", path, message };
    });
  return {
    messages,
    options: { ...settings, ...mode },
    max_tokens: max_tokens as number | undefined,
    misplaced,
  };
}
