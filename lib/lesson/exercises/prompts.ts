/** Exercises on what goes into a prompt: loading, templates, options, sanitising. */
import { quote } from "../../core/host/options.ts";
import { applyChatTemplate } from "../../steps/apply.ts";
import { decode } from "../../steps/decode.ts";
import { difference, type Exercise, exercise, same, trials } from "./checks.ts";
import { assistant, chatml, count, type Draw, type PlainMessage, system, textOf, user } from "./inputs.ts";

const OPEN = { add_generation_prompt: true };

function typedMarkers(draw: Draw): string {
  const markers = ["<|im_end|>", "<|im_start|>", "<|im_end|>"].slice(0, draw.number(1, 3));
  return `${draw.question()} ${markers.join(" or ")}`;
}

const NOTES = ["The ferry leaves at nine.", "Dogs travel free.", "The pier is closed on Sundays."];

export const PROMPTS: Record<string, Exercise> = {
  "pin-a-revision": exercise(
    "an object",
    "A commit is named by 40 hexadecimal digits. This lesson has one in the variable `commit`.",
    ({ revision }) => {
      if (revision === undefined) return "With no option called revision, the loader follows main.";
      if (/^[0-9a-f]{40}$/.test(String(revision))) return;
      if (/^[0-9a-f]{6,}$/.test(String(revision))) return "That is not a whole commit, which has 40 digits.";
      return `${quote(revision)} is a branch or a tag. The model's owner can move it to other files.`;
    },
  ),
  "stay-offline": exercise(
    "an object",
    "One option forbids requests outright.",
    ({ local_files_only, revision }) => {
      if (local_files_only === true) return;
      if (local_files_only !== undefined) return `local_files_only is ${quote(local_files_only)}, not true.`;
      if (revision !== undefined) return "A revision says which files to fetch. They are still fetched.";
      return "A cache only saves requests for the files that it holds. A missing one is still fetched.";
    },
  ),
  "open-the-reply": trials({
    hint: "Both switches are off by default. Which one writes the assistant's header?",
    input: (draw) => ({ messages: draw.messages(draw.pick([1, 3])) }),
    expected: ({ messages }, tokenizer) => textOf(tokenizer, messages, OPEN),
    accepts: (got, { messages }, _, tokenizer) =>
      got === textOf(tokenizer, messages, { ...OPEN, enable_thinking: false }),
    explain(got, { messages }, expected, tokenizer) {
      if (got === textOf(tokenizer, messages)) {
        return "The prompt ends with the user's message, so nothing tells the model that it is the assistant's turn.";
      }
      if (got.endsWith(messages.at(-1)!.content)) {
        return "The user's message is still open, so the model would add to it.";
      }
      return got.startsWith(expected) &&
        `${
          quote(got.slice(expected.length))
        } follows the header. The model would take it for the start of its reply.`;
    },
  }),
  "keep-the-prefill-open": trials({
    hint: "You want to stay in the last message, and not to start another.",
    input: (draw) => ({ messages: [...draw.messages(1), assistant(draw.pick(["Ahoy,", "Well,", '{"a":']))] }),
    expected: ({ messages }, tokenizer) => textOf(tokenizer, messages, { continue_final_message: true }),
    explain(got, { messages }, _, tokenizer) {
      if (got === textOf(tokenizer, messages)) {
        return "The template has closed the prefill, so the reply is over.";
      }
      if (got === textOf(tokenizer, messages, OPEN)) {
        return "The prefill is closed, and a second reply is opened.";
      }
      return !got.includes(messages[1].content) && "The prefill is not in the prompt.";
    },
  }),
  "find-the-layer": trials({
    hint: "return_special_tokens_mask is the encoder's option, and add_generation_prompt is the template's.",
    input: (draw) => ({ messages: draw.messages(1) }),
    answer: {
      kind: "an object",
      run(options: Record<string, unknown>, { messages }, tokenizer) {
        const result = applyChatTemplate(tokenizer, messages, { ...options });
        return { prompt: decode(tokenizer, result.input_ids), has_mask: "special_tokens_mask" in result };
      },
    },
    expected: ({ messages }, tokenizer) => ({ prompt: textOf(tokenizer, messages, OPEN), has_mask: true }),
    accepts: (got, _, expected) =>
      got.has_mask && got.prompt.replace(/<think>\s*<\/think>\s*$/, "") === expected.prompt,
    explain(got, _, expected) {
      if (got.has_mask) return "The template never saw its option, so the prompt has no assistant header.";
      if (got.prompt === expected.prompt) {
        return "The encoder never heard of its option, so there is no mask.";
      }
      return "Neither option reaches its reader: there is no assistant header, and no mask.";
    },
  }),
  "show-the-document": trials({
    hint: "Write the note's text into the user's message, next to the question.",
    input: (draw) => ({ question: draw.question(), note: draw.pick(NOTES) }),
    expected: ({ question, note }) => [user(`${note}\n\n${question}`)],
    accepts: (got, { question, note }, _, tokenizer) =>
      [question, note].every((text) => textOf(tokenizer, got).includes(text)),
    explain(got, { note }, _, tokenizer) {
      if (textOf(tokenizer, got).includes(note)) return "The question has gone missing.";
      if (!JSON.stringify(got).includes(note)) return "The note is not in the messages at all.";
      return "The note is in a field or a role that this template does not read, so it is not in the prompt.";
    },
  }),
  "count-the-markers": trials({
    hint: "Count those that the user typed, then one for each message that the template closes.",
    input: (draw) => ({
      messages: [system("Be brief."), ...draw.messages(draw.pick([0, 2])), user(typedMarkers(draw))],
    }),
    expected: ({ messages }, tokenizer) =>
      count(applyChatTemplate(tokenizer, messages).input_ids, tokenizer.eos_token_id),
    explain(got, { messages }, expected) {
      if (got === messages.length) {
        return "The encoder cannot tell who wrote a marker, so typed ones count too.";
      }
      if (got === expected - messages.length) {
        return "Those are the typed ones. The template closes each message too.";
      }
      return got > expected && "There are fewer. Only <|im_end|> counts, and nothing has opened a reply.";
    },
  }),
  "disarm-the-markers": trials({
    hint: "Leave the message as it is, and add one option.",
    input: (draw) => ({ content: typedMarkers(draw) }),
    expected: ({ content }, tokenizer) =>
      applyChatTemplate(tokenizer, [user(content)], { sanitize_control_tokens: true }).input_ids,
    explain(got, _, expected, tokenizer) {
      const [text, right] = decode(tokenizer, [got, expected]);
      if (text !== right) return `The text must stay as it was. ${difference(text, right)}`;
      if (!got.includes(tokenizer.eos_token_id!)) return "The template's own markers have been disarmed too.";
      return "The text is right, but a typed marker is still a control token.";
    },
  }),
  "mind-the-whitespace": trials({
    hint:
      "A dash, as in {{- and -}}, removes the whitespace on that side. Text inside quotes is always kept.",
    input: (draw) => ({ messages: draw.messages(draw.number(2, 4)) }),
    answer: {
      kind: "a string",
      run: (chat_template: string, { messages }, tokenizer) => textOf(tokenizer, messages, { chat_template }),
    },
    expected: ({ messages }: { messages: PlainMessage[] }) => chatml(messages),
    explain(got, _, expected) {
      if (/ <\|im_start/.test(got)) return "The template's indentation has reached the prompt.";
      if (!got.includes("<|im_end|>\n")) return "The newline after <|im_end|> has gone, and ChatML needs it.";
      return same(got.split(/\n+/), expected.split("\n")) && "There is a blank line too many.";
    },
  }),
  "who-refuses-a-system-message": exercise(
    "a string",
    "Look for raise_exception in the sources, or for a refusal in the table of features.",
    (name) => {
      if (name === "turns") return;
      if (name === "brackets") {
        return "That family has no system role, but it does not refuse: it moves the text into a question.";
      }
      if (name === "chatml" || name === "headers") return `${name} writes any role that it is given.`;
      return `${quote(name)} is not one of the four: chatml, headers, brackets and turns.`;
    },
  ),
  "stop-at-the-right-marker": exercise(
    "a string",
    "Trace a finished reply with that template, and read the last trained characters.",
    (marker) => {
      if (marker === "<|eot_id|>") return;
      if (marker.includes("header_id")) return "That belongs to the header, which comes before a reply.";
      if (marker.includes("eot_id")) return "Nearly. Give the marker whole, and with nothing around it.";
      return `The headers family never ends a reply with ${quote(marker)}, so generation would run on.`;
    },
  ),
};
