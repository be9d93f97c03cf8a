/** We repair a row as we read it, but a trainer or a server gives it to the template as stored. This finds where that matters. */
import { dequal } from "dequal";
import type { Message, Messages } from "../core/messages/messages.ts";
import { type RenderOptions, renderOptions } from "../core/format/options.ts";
import type { Rendering } from "../core/format/prompt.ts";
import type { Diagnostic } from "../core/host/diagnostic.ts";
import { isRecord, quote } from "../core/host/options.ts";
import { sharedLength } from "../core/host/shared-length.ts";
import type { Conversation, ConversationOrMessages } from "../steps/conversation.ts";
import { withTemplateInputs } from "../steps/helpers/template-inputs.ts";
import { renderPrompt } from "../steps/render.ts";
import { TemplateError } from "../core/jinja/render.ts";
import type { Tokenizer } from "../core/tokenizer/tokenizer.ts";

/** The template either fails on the stored messages, or gives another prompt for them. */
export interface Repair extends Diagnostic<"stored-fails" | "stored-differs"> {
  /** The index of the first message that was changed, and whether only roles were. */
  data: { index: number; onlyRoles: boolean };
}

type Stored = Record<string, unknown>;

function roleChange({ role }: Stored, repaired: Message): string | undefined {
  if (role === repaired.role) return undefined;
  return role == null ? "the role set" : `the role ${quote(role)} renamed`;
}

function contentChange({ content, refusal }: Stored, repaired: Message): string | undefined {
  if (content === repaired.content || dequal(content, repaired.content)) return undefined;
  if (refusal && repaired.refusal === undefined) return "the refusal made content";
  if (content == null) return `${content === null ? "null" : "missing"} content made empty`;
  if (Array.isArray(content)) {
    return Array.isArray(repaired.content) ? "content parts rewritten" : "content parts joined";
  }
  return Array.isArray(repaired.content) ? "text made a list of parts" : "content made text";
}

/** Each way in which a message was changed, if it was. */
const CHANGES: ((stored: Stored, repaired: Message) => string | false | undefined)[] = [
  roleChange,
  contentChange,
  ({ tool_calls }, repaired) =>
    !dequal(tool_calls ?? undefined, repaired.tool_calls) && "tool calls rewritten",
  (stored) => {
    const field = Object.keys(stored).find((name) => name !== "content" && stored[name] === null);
    return field && `the null ${quote(field)} left out`;
  },
];

/**
 * Says what was repaired, if the `stored` messages give another prompt than the conversation does. With the
 * conversation's `prompt` at hand, a row that was not changed costs no render.
 */
export function findRepair(
  tokenizer: Tokenizer,
  stored: unknown,
  conversation: Conversation,
  given: RenderOptions,
  prompt?: Rendering,
): Repair | undefined {
  if (!Array.isArray(stored) || !stored.length || !stored.every(isRecord)) return undefined;
  let now: Date | undefined;
  function tryRender(version: ConversationOrMessages): Rendering | TemplateError {
    now ??= new Date();
    try {
      return renderPrompt(tokenizer, version, {
        now,
        ...withTemplateInputs(conversation, renderOptions(given)),
      });
    } catch (error) {
      if (error instanceof TemplateError) return error;
      throw error;
    }
  }
  const repaired = prompt ?? tryRender(conversation);
  if (repaired instanceof TemplateError) return undefined;

  // A system column has become a first message.
  const hasAdded = repaired.messages.length > stored.length && repaired.messages[0].role === "system" &&
    stored[0].role !== "system";
  const added = hasAdded ? repaired.messages.slice(0, 1) : [];
  const isRegrouped = added.length + stored.length !== repaired.messages.length;
  const changes = new Map<string, number>();
  let onlyRoles = !isRegrouped;
  for (const [i, message] of stored.entries()) {
    const counterpart = repaired.messages[added.length + i];
    // Where turns were merged or split, only the first change can be placed.
    if (!counterpart || (isRegrouped && changes.size)) break;
    for (const find of CHANGES) {
      const change = find(message, counterpart);
      if (change && find !== roleChange) onlyRoles = false;
      if (change && !changes.has(change)) changes.set(change, added.length + i);
    }
  }
  if (!changes.size && !isRegrouped) return undefined;

  const asStored = tryRender([...added, ...stored] as unknown as Messages);
  const fails = asStored instanceof TemplateError;
  if (!fails && asStored.text === repaired.text) return undefined;
  const repairs = [...changes].map(([change, index]) => `${change} in messages[${index}]`);
  if (isRegrouped) repairs.push("turns regrouped");
  const outcome = fails
    ? `fails on these messages as they are stored (${asStored.reason})`
    : `gives another prompt for these messages as they are stored (${
      firstDifference(asStored.text, repaired)
    })`;
  const [index = 0] = changes.values();
  return {
    rule: fails ? "stored-fails" : "stored-differs",
    severity: fails ? "error" : "warning",
    message: `The template ${outcome}. They were repaired first: ${repairs.join(", ")}.`,
    at: { path: `messages[${index}]` },
    data: { index, onlyRoles },
  };
}

/** What the stored messages' prompt has in place of the repaired one's. */
function firstDifference(stored: string, { text }: Rendering): string {
  const at = sharedLength(text, stored);
  const excerpt = (whole: string) => quote(whole.slice(at, at + 24).toWellFormed());
  return `${excerpt(stored)} in place of ${excerpt(text)}`;
}
