/** Reading a row mends it where need be. A trainer or a server that hands it to the template as stored does not. */
import { dequal } from "dequal";
import type { Message, Messages } from "../core/messages/messages.ts";
import { QUIET, type RenderOptions, renderOptions } from "../core/format/options.ts";
import type { Rendering } from "../core/format/prompt.ts";
import { isRecord, quote } from "../core/host/options.ts";
import type { Conversation, ConversationOrMessages } from "../steps/conversation.ts";
import { render, withSupplies } from "../steps/render.ts";
import { TemplateError } from "../core/jinja/render.ts";
import type { Tokenizer } from "../core/tokenizer/tokenizer.ts";

export interface Repair {
  message: string;
  /** Whether the template fails on the stored messages. Otherwise it gives another prompt for them. */
  fails: boolean;
  /** The first message that was changed. */
  index: number;
  onlyRoles: boolean;
}

type Stored = Record<string, unknown>;

function contentChange({ content }: Stored, mended: Message): string | undefined {
  if (content === mended.content || dequal(content, mended.content)) return undefined;
  if (content == null) return `${content === null ? "null" : "missing"} content made empty`;
  if (Array.isArray(content)) {
    return Array.isArray(mended.content) ? "content parts rewritten" : "content parts joined";
  }
  return Array.isArray(mended.content) ? "text made a list of parts" : "content made text";
}

/** Each way in which a message was changed, if it was. */
const CHANGES: ((stored: Stored, mended: Message) => string | false | undefined)[] = [
  ({ role }, mended) => role !== mended.role && `the role ${role == null ? "set" : `${quote(role)} renamed`}`,
  contentChange,
  ({ tool_calls }, mended) => !dequal(tool_calls ?? undefined, mended.tool_calls) && "tool calls rewritten",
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
  function attempt(version: ConversationOrMessages): Rendering | TemplateError {
    now ??= new Date();
    try {
      return render(tokenizer, version, {
        now,
        ...withSupplies(conversation, renderOptions(given)),
        ...QUIET,
      });
    } catch (error) {
      if (error instanceof TemplateError) return error;
      throw error;
    }
  }
  const mended = prompt ?? attempt(conversation);
  if (mended instanceof TemplateError) return undefined;

  // A system column has become a first message.
  const hasAdded = mended.messages.length > stored.length && mended.messages[0].role === "system" &&
    stored[0].role !== "system";
  const added = hasAdded ? mended.messages.slice(0, 1) : [];
  const isRegrouped = added.length + stored.length !== mended.messages.length;
  const changes = new Map<string, number>();
  for (const [i, message] of stored.entries()) {
    const counterpart = mended.messages[added.length + i];
    // Where turns were merged or parted, only the first change can be placed.
    if (!counterpart || (isRegrouped && changes.size)) break;
    for (const find of CHANGES) {
      const change = find(message, counterpart);
      if (change && !changes.has(change)) changes.set(change, added.length + i);
    }
  }
  if (!changes.size && !isRegrouped) return undefined;

  const asStored = attempt([...added, ...stored] as unknown as Messages);
  const fails = asStored instanceof TemplateError;
  if (!fails && asStored.text === mended.text) return undefined;
  const repairs = [...changes].map(([change, index]) => `${change} in messages[${index}]`);
  if (isRegrouped) repairs.push("turns regrouped");
  const outcome = fails
    ? `fails on these messages as they are stored (${asStored.reason})`
    : `gives another prompt for these messages as they are stored (${lossIn(asStored.text, mended)})`;
  const [index = 0] = changes.values();
  const onlyRoles = repairs.every((repair) => repair.startsWith("the role"));
  return {
    message: `The template ${outcome}. They were repaired first: ${repairs.join(", ")}.`,
    fails,
    index,
    onlyRoles,
  };
}

/** What the stored messages' prompt has in place of the mended one's. */
function lossIn(stored: string, { text }: Rendering): string {
  let at = 0;
  while (at < text.length && stored[at] === text[at]) at++;
  const excerpt = (whole: string) => quote(whole.slice(at, at + 24).toWellFormed());
  return `${excerpt(stored)} in place of ${excerpt(text)}`;
}
