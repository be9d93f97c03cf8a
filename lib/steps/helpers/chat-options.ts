/** Sorts the options of `chat` by the step that takes them, and adds its defaults. */
import type { RenderOptions } from "../../core/format/options.ts";
import { checkOptions, checkValue } from "../../core/host/options.ts";
import { type Messages, nextTurn } from "../../core/messages/messages.ts";
import type { Model } from "../../core/model/load.ts";
import { GENERATE_RULES, type GenerateOptions } from "../../core/model/settings.ts";
import { STEP_RULES } from "../generate.ts";

/** The default of Python's text-generation pipeline. */
const DEFAULT_NEW_TOKENS = 256;

export function splitOptions(
  model: Model,
  messages: Messages,
  options: RenderOptions & GenerateOptions,
): { generateOptions: GenerateOptions; templateOptions: RenderOptions } {
  const generateOptions: Record<string, unknown> = {};
  const templateOptions: RenderOptions = {};
  for (const [name, value] of Object.entries(options)) {
    if (Object.hasOwn(GENERATE_RULES, name)) generateOptions[name] = value;
    else templateOptions[name] = value;
  }
  checkOptions("chat", generateOptions, STEP_RULES);
  checkValue("chat: num_return_sequences", generateOptions.num_return_sequences ??= 1, {
    accepts: (count) => count === 1,
    remedy: "1, and call chat once for each reply. The prompt is then read only once",
  });
  const limit = options.max_length ?? options.max_new_tokens ?? model?.generation_config?.max_new_tokens;
  if (limit == null) generateOptions.max_new_tokens = DEFAULT_NEW_TOKENS;
  const endsWithReply = nextTurn(messages).continue_final_message;
  templateOptions.continue_final_message ??= endsWithReply && !options.add_generation_prompt;
  templateOptions.add_generation_prompt ??= !templateOptions.continue_final_message;
  return { generateOptions, templateOptions };
}
