/** What the messages say: reasoning that is not whole, another model's stop token, and turns that are missing. */
import { isMedia, type Message, REASONING_FIELDS } from "../../../core/messages/messages.ts";
import type { Reply } from "../../../core/format/prompt.ts";
import { quote } from "../../../core/host/options.ts";
import { diagnose, type RowDiagnostic, type RuleName } from "../rules.ts";
import { placeOf, type Sample } from "../sample.ts";

/** Text in backticks quotes a marker, and does not use it. A fence inside a sentence opens no block. */
const CODE = /(?:^[ \t]*```[^`\n]*|```\w*\r?)\n[^]*?```|```[^\n]*?```|`[^`\n]+`/gm;

export const withoutCode = (text: string): string => text.replace(CODE, "code");

const THINK = "(?:think|thinking|seed:think)";
/** An opening tag counts at the start of a line, or after a sentence or a tag. Inside a sentence it is only mentioned. */
const OPENS = new RegExp(`(?<=^|[.!?。>\\]])[ \\t]*(<${THINK}>|\\[THINK\\]|<\\|begin_of_thought\\|>)`, "gm");
const CLOSES = new RegExp(`</${THINK}>|\\[/THINK\\]|<\\|end_of_thought\\|>`, "g");
/** A closing tag is only mentioned if it stands between the words of a sentence, or in quotes. */
const MENTIONED = new RegExp(`(?<=\\w )(?:${CLOSES.source})(?= [a-z]|[.,])|"(?:${CLOSES.source})"`, "g");
const OPENS_TWICE = new RegExp(`<(${THINK})>\\s*(?:</\\1>\\s*)?<\\1>`);

const closingTags = (text: string): string[] => text.replace(MENTIONED, "").match(CLOSES) ?? [];

export function reasoningOf(message: Message): string | undefined {
  const field = REASONING_FIELDS.find((name) => typeof message[name] === "string" && message[name].trim());
  return field && message[field] as string;
}

/** The content of a reply, after any think block. */
export const answerOf = ({ content }: Message): string => String(content).split(CLOSES).at(-1)!;

/** `written` is the start of the reply as the prompt has it, where the template may have added a tag of its own. */
function checkThinking(message: Message, written: string, reply: Reply): RowDiagnostic[] {
  const fault = (
    rule: RuleName,
    words: string,
  ) => [diagnose(rule, `messages[${reply.message}] ${words}.`, reply)];
  const reasoning = reasoningOf(message);
  const given = String(message.content);
  const mayHaveTag = given.includes("<") || given.includes("[");
  if (!reasoning && !(mayHaveTag && /think(ing)?>|THINK\]|thought\|>/.test(given))) return [];

  const content = withoutCode(given);
  const opens = [...content.matchAll(OPENS)].map((match) => match[1]);
  const hasClosingTag = content.search(CLOSES) >= 0;
  const staysOpen = content.split(CLOSES).at(-1)!.search(OPENS) >= 0;
  if (staysOpen && (opens.length === 1 || !hasClosingTag)) {
    return fault("think-unclosed", `opens ${quote(opens[0])}, and never closes it`);
  }
  if (opens.length > 1) return fault("think-doubled", `opens ${quote(opens[1])} ${opens.length} times`);
  const closes = closingTags(content);
  if (closes.length > 1) return fault("think-doubled", `closes ${quote(closes[1])} ${closes.length} times`);
  const tag = opens[0] ?? closes[0];
  if (reasoning && tag) {
    return fault(
      "think-doubled",
      `has reasoning in a field of its own, and ${quote(tag)} in its content too`,
    );
  }
  const [inField] = closingTags(withoutCode(reasoning ?? ""));
  if (inField) return fault("think-doubled", `has ${quote(inField)} inside its field of reasoning`);
  const twice = OPENS_TWICE.exec(written);
  if (twice) return fault("think-doubled", `holds "<${twice[1]}>", which the template writes too`);
  if ((reasoning || hasClosingTag) && !answerOf(message).trim() && !message.tool_calls) {
    return fault("reasoning-without-answer", "has reasoning, and no answer or tool call after it");
  }
  return [];
}

/** How the common families end a reply. */
const STOPS =
  /<\/s>|<(?:eos|EOS|seed:eos)>|\[EOS\]|<end_of_turn>|<turn\|>|<\|(?:im_end|endoftext|eot_id|eom_id|eot|EOT|end_of_text|end_of_turn|end|eos|return|call|END_OF_TURN_TOKEN)\|>|<[｜|]end▁of▁sentence[｜|]>/g;

/** HTML's strike-through ends with what is also a stop token. */
const STRIKE_THROUGH = /<s(?: [^<>]*)?>[^<]*(?:<(?!\/?s>)[^<]*)*<\/s>/g;

/** A stop token that ends a line, a word or a sentence was left by a model. Any other is only mentioned. */
function foreignStop(given: string): string | undefined {
  if (given.search(STOPS) < 0) return undefined;
  const content = withoutCode(given).replace(STRIKE_THROUGH, "text");
  for (const { 0: stop, index = 0 } of content.matchAll(STOPS)) {
    const endsLine = /^[ \t\r]*(\n|$)/.test(content.slice(index + stop.length));
    if (endsLine || /[.!?。\w]/.test(content[index - 1] ?? "")) return stop;
  }
}

/** A generation prompt may open the think block, so a reply is looked at from this far before its start. */
const LEAD = 24;

export function checkReplies(sample: Sample): RowDiagnostic[] {
  const { messages, text, job: { tokenizer: { pipeline } } } = sample;
  const found: RowDiagnostic[] = [];
  for (const reply of sample.replies) {
    const message = messages[reply.message];
    if (!message) continue;
    const name = `messages[${reply.message}]`;
    const opening = text.slice(Math.max(0, reply.start - LEAD), reply.start + 2 * LEAD);
    found.push(...checkThinking(message, opening, reply));

    const stop = foreignStop(String(message.content)) ?? foreignStop(reasoningOf(message) ?? "");
    // This model's own stop token is reported by the control-token rule.
    if (!stop || pipeline.added.get(pipeline.id(stop)!)?.special) continue;
    const start = text.lastIndexOf(stop, reply.stop);
    found.push(
      diagnose(
        "foreign-stop-token",
        `${name} holds ${quote(stop)}, another model's stop token. This model learns it as text.`,
        start < 0 ? reply : { start, end: start + stop.length },
      ),
    );
  }
  return found;
}

/** A text that was cut inside an emoji, as JavaScript's `slice` may do, keeps half of it. */
export function checkCharacters({ text }: Sample): RowDiagnostic[] {
  if (text.isWellFormed()) return [];
  const start = text.search(/\p{Surrogate}/u);
  const message = `The text has ${
    JSON.stringify(text[start])
  }, half of a character, on which Python's tokenizers fail.`;
  return [diagnose("half-character", message, { start, end: start + 1 })];
}

export function checkTurns(sample: Sample): RowDiagnostic[] {
  const { messages, conversation, replies, text } = sample;
  if (!replies.length) return [];
  const found: RowDiagnostic[] = [];
  const hasMedia = ({ content }: Message) => Array.isArray(content) && content.some(isMedia);
  const last = messages.length - 1;
  const empty = messages.findIndex(({ role, content }, index) =>
    role === "user" && index < last && !String(content).trim() && !hasMedia(conversation.messages[index])
  );
  if (empty >= 0) {
    const message = `messages[${empty}] is a user's turn with no text.`;
    found.push(diagnose("empty-prompt", message, placeOf(sample, empty)));
  } else if (messages.every(({ role, content }) => role === "assistant" || !String(content).trim())) {
    found.push(diagnose("empty-prompt", "The row has a reply, and no prompt.", replies[0]));
  }
  if (messages[last].role === "user") {
    const message = `The row ends with messages[${last}], a user's turn that no reply follows.`;
    const end = { start: text.length - 1, end: text.length };
    found.push(diagnose("trailing-user-turn", message, placeOf(sample, last) ?? end));
  }
  return found;
}
