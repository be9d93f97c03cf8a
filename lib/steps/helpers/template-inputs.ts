/** A conversation may bring its own tools, documents and template variables. They count as options of the call. */
import type { RenderOptions } from "../../core/format/options.ts";
import { checkValue, OBJECT } from "../../core/host/options.ts";
import { type ConversationOrMessages, isConversation } from "../conversation.ts";

/** Where both give a value, the call's own option wins. */
export function withTemplateInputs<O extends RenderOptions>(
  conversation: ConversationOrMessages,
  options: O,
): O {
  checkValue("options", options, OBJECT);
  if (!isConversation(conversation)) return options;
  const { tools, documents, variables } = conversation;
  const given = Object.entries(options).filter(([, value]) => value !== undefined);
  return {
    ...variables,
    ...tools && { tools },
    ...documents && { documents },
    ...Object.fromEntries(given),
  } as O;
}
