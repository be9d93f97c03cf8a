/**
 * The article's inputs. Claims are worked out from these, and never from a cell's variables, so that a learner may
 * change every cell. scripts/dev/reference/claims.py makes the same calls in Python.
 */
import type { Messages } from "../../core/messages/messages.ts";
import type { ApplyChatTemplateOptions } from "../../core/format/options.ts";
import { dataPath } from "../../core/host/disk.ts";
import type { Model } from "../../core/model/load.ts";
import { applyChatTemplate } from "../../steps/apply.ts";
import type { Tokenizer } from "../../core/tokenizer/tokenizer.ts";
import { attempt } from "../attempt.ts";

/** For each claim, how its values are computed. Only those on generation get a model. */
export type Recipes = Record<string, (tokenizer: Tokenizer, model: Model) => unknown[] | Promise<unknown[]>>;

export const MESSAGES = [{ role: "system", content: "用中文简洁回答。" }, {
  role: "user",
  content: "你好。",
}];
export const SERVING = { add_generation_prompt: true, enable_thinking: false };
export const TEXT = "你好，世界！";

const parameters = { type: "object", properties: { city: { type: "string" } } };
export const TOOLS = [{
  type: "function",
  function: { name: "get_weather", description: "Weather", parameters },
}];

export const samplePath = (name: string): string => dataPath(`samples/${name}`);

/** `applyChatTemplate` for calls that must succeed, and give IDs. */
export function encoded(
  tokenizer: Tokenizer,
  options: Record<string, unknown> = {},
  messages: Messages = MESSAGES,
) {
  return applyChatTemplate(tokenizer, messages, { ...options });
}

/** Whatever `applyChatTemplate` gives, or throws. */
export function applied(
  tokenizer: Tokenizer,
  options: ApplyChatTemplateOptions,
  messages: Messages = MESSAGES,
): unknown {
  return attempt(() => applyChatTemplate(tokenizer, messages, options));
}

export function rendered(
  tokenizer: Tokenizer,
  options: ApplyChatTemplateOptions = {},
  messages?: Messages,
): string | Error {
  return applied(tokenizer, { ...options, tokenize: false }, messages) as string | Error;
}

export const fieldsOf = (result: unknown): string[] => Object.keys(result as object).sort();
