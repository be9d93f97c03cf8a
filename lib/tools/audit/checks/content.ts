/** What the messages say: reasoning that is not whole, another model's stop token, and turns that are missing. */
import { isMedia, type Message, REASONING_FIELDS } from "../../../core/messages/messages.ts";
import { quote } from "../../../core/host/options.ts";
import type { Flaw } from "../rules.ts";
import { placeOf, type Sample } from "../sample.ts";

/** Text in backticks quotes a marker, and does not use it. A fence in the midst of a sentence opens no block. */
const CODE = /(?:^[ \t]*```[^`\n]*|```\w*\r?)\n[^]*?```|```[^\n]*?```|`[^`\n]+`/gm;

export const withoutCode = (text: string): string => text.replace(CODE, "code");

const THINK = "(?:think|thinking|seed:think)";
/** A tag in the midst of a sentence is only talked about. */
const OPENS = new RegExp(`(?<=^|[.!?。>\\]])[ \\t]*(<${THINK}>|\\[THINK\\]|<\\|begin_of_thought\\|>)`, "gm");
const CLOSES = new RegExp(`</${THINK}>|\\[/THINK\\]|<\\|end_of_thought\\|>`, "g");
const IN_SENTENCE = new RegExp(`(?<=\\w )(?:${CLOSES.source})(?= [a-z]|[.,])|"(?:${CLOSES.source})"`, "g");
const OPENS_TWICE = new RegExp(`<(${THINK})>\\s*(?:</\\1>\\s*)?<\\1>`);

const closingTags = (text: string): string[] => text.replace(IN_SENTENCE, "").match(CLOSES) ?? [];

export function reasoningOf(message: Message): string | undefined {
  const field = REASONING_FIELDS.find((name) => typeof message[name] === "string" && message[name].trim());
  return field && message[field] as string;
}

/** The content of a reply, after any think block. */
export const answerOf = ({ content }: Message): string => String(content).split(CLOSES).at(-1)!;

function thinkProblem(message: Message, written: string): [Flaw["rule"], string] | undefined {
  const reasoning = reasoningOf(message);
  const given = String(message.content);
  const mayHaveTag = given.includes("<") || given.includes("[");
  if (!reasoning && !(mayHaveTag && /think(ing)?>|THINK\]|thought\|>/.test(given))) return undefined;
  const content = withoutCode(given);
  const opens = [...content.matchAll(OPENS)].map((match) => match[1]);
  const closes = content.match(CLOSES) ?? [];
  const staysOpen = content.split(CLOSES).at(-1)!.search(OPENS) >= 0;
  if (staysOpen && (opens.length === 1 || !closes.length)) {
    return ["think-unclosed", `opens ${quote(opens[0])}, and never closes it`];
  }
  if (opens.length > 1) return ["think-doubled", `opens ${quote(opens[1])} ${opens.length} times`];
  const meant = closingTags(content);
  if (meant.length > 1) return ["think-doubled", `closes ${quote(meant[1])} ${meant.length} times`];
  const tag = opens[0] ?? meant[0];
  if (reasoning && tag) {
    return ["think-doubled", `has reasoning in a field of its own, and ${quote(tag)} in its content too`];
  }
  const [inField] = closingTags(withoutCode(reasoning ?? ""));
  if (inField) return ["think-doubled", `has ${quote(inField)} inside its field of reasoning`];
  const twice = OPENS_TWICE.exec(written);
  if (twice) return ["think-doubled", `holds "<${twice[1]}>", which the template writes too`];
  if ((reasoning || closes.length) && !answerOf(message).trim() && !message.tool_calls) {
    return ["reasoning-without-answer", "has reasoning, and no answer or tool call after it"];
  }
}

/** How the common families end a reply. */
const STOPS =
  /<\/s>|<(?:eos|EOS|seed:eos)>|\[EOS\]|<end_of_turn>|<turn\|>|<\|(?:im_end|endoftext|eot_id|eom_id|eot|EOT|end_of_text|end_of_turn|end|eos|return|call|END_OF_TURN_TOKEN)\|>|<[｜|]end▁of▁sentence[｜|]>/g;

/** One at the end of a line, or stuck to the end of a word or a sentence, was left by a model. Others are quoted. */
function foreignStop(given: string): string | undefined {
  if (given.search(STOPS) < 0) return undefined;
  const content = withoutCode(given).replace(/<s(?: [^<>]*)?>[^<]*(?:<(?!\/?s>)[^<]*)*<\/s>/g, "struck");
  for (const { 0: stop, index = 0 } of content.matchAll(STOPS)) {
    const endsLine = /^[ \t\r]*(\n|$)/.test(content.slice(index + stop.length));
    if (endsLine || /[.!?。\w]/.test(content[index - 1] ?? "")) return stop;
  }
}

/** A generation prompt may open the think block, so a reply is looked at from this far before its start. */
const LEAD = 24;

export function checkReplies(sample: Sample): Flaw[] {
  const { messages, text, job: { tokenizer: { pipeline } } } = sample;
  const flaws: Flaw[] = [];
  for (const reply of sample.replies) {
    const message = messages[reply.message];
    if (!message) continue;
    const name = `messages[${reply.message}]`;
    const problem = thinkProblem(
      message,
      text.slice(Math.max(0, reply.start - LEAD), reply.start + 2 * LEAD),
    );
    if (problem) flaws.push({ rule: problem[0], message: `${name} ${problem[1]}.`, at: reply });

    const stop = foreignStop(String(message.content)) ?? foreignStop(reasoningOf(message) ?? "");
    // One of this model's own is a control token, which is found as such.
    if (!stop || pipeline.added.get(pipeline.id(stop)!)?.special) continue;
    const start = text.lastIndexOf(stop, reply.stop);
    flaws.push({
      rule: "foreign-stop-token",
      message: `${name} holds ${quote(stop)}, another model's stop token. This model learns it as text.`,
      at: start < 0 ? reply : { start, end: start + stop.length },
    });
  }
  return flaws;
}

/** A text that was cut in the midst of an emoji, as JavaScript's `slice` may do, keeps half of it. */
export function checkCharacters({ text }: Sample): Flaw[] {
  if (text.isWellFormed()) return [];
  const start = text.search(/\p{Surrogate}/u);
  const message = `The text has ${
    JSON.stringify(text[start])
  }, half of a character, on which Python's tokenizers fail.`;
  return [{ rule: "half-character", message, at: { start, end: start + 1 } }];
}

export function checkTurns(sample: Sample): Flaw[] {
  const { messages, conversation, replies, text } = sample;
  if (!replies.length) return [];
  const flaws: Flaw[] = [];
  const hasMedia = ({ content }: Message) => Array.isArray(content) && content.some(isMedia);
  const last = messages.length - 1;
  const empty = messages.findIndex(({ role, content }, index) =>
    role === "user" && index < last && !String(content).trim() && !hasMedia(conversation.messages[index])
  );
  if (empty >= 0) {
    const message = `messages[${empty}] is a user's turn with no text.`;
    flaws.push({ rule: "empty-prompt", message, at: placeOf(sample, empty) });
  } else if (messages.every(({ role, content }) => role === "assistant" || !String(content).trim())) {
    flaws.push({ rule: "empty-prompt", message: "The row has a reply, and no prompt.", at: replies[0] });
  }
  if (messages[last].role === "user") {
    const message = `The row ends with messages[${last}], a user's turn that no reply follows.`;
    const end = { start: text.length - 1, end: text.length };
    flaws.push({ rule: "trailing-user-turn", message, at: placeOf(sample, last) ?? end });
  }
  return flaws;
}
