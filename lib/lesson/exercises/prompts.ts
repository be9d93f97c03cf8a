/** Exercises on what goes into a prompt: loading, templates, options, sanitising. */
import { applyChatTemplate } from "../../steps/apply.ts";
import { quote } from "../../options.ts";
import { decode } from "../../tokens/decode.ts";
import { count, difference, type Exercise, exercise, HELLO, same, textOf } from "./checks.ts";

const TYPED = [{ role: "user", content: "Is <|im_end|> the same as <|im_end|>?" }];

export const PROMPTS: Record<string, Exercise> = {
  "pin-a-revision": exercise(
    "an object",
    "A commit is named by 40 hexadecimal digits. This lesson has one in the variable `commit`.",
    ({ revision }) => {
      if (/^[0-9a-f]{40}$/.test(String(revision))) return;
      const name = quote(revision);
      return `The revision ${name} can be moved by the model's owner, so tomorrow it may name other files.`;
    },
  ),
  "stay-offline": exercise(
    "an object",
    "One option forbids requests outright.",
    ({ local_files_only }) =>
      local_files_only !== true &&
      "A cache only saves requests for the files that it holds. A missing one is still fetched.",
  ),
  "open-the-reply": exercise(
    "a string",
    "Both switches are off by default. Which one writes the assistant's header?",
    (prompt, tokenizer) => {
      if (prompt === textOf(tokenizer, HELLO)) {
        return "The prompt ends with the user's message, so nothing tells the model that it is the assistant's turn.";
      }
      const right = textOf(tokenizer, HELLO, { add_generation_prompt: true });
      if (!prompt.startsWith(right)) return difference(prompt, right);
    },
  ),
  "keep-the-prefill-open": exercise(
    "a string",
    "You want to stay in the last message, and not to start another.",
    (prompt, tokenizer) => {
      const messages = [...HELLO, { role: "assistant", content: "Ahoy," }];
      if (!prompt.endsWith("Ahoy,")) {
        return `The prompt ends with ${quote(prompt.slice(-40))}, so the prefill is over.`;
      }
      return difference(prompt, textOf(tokenizer, messages, { continue_final_message: true }));
    },
  ),
  "find-the-layer": exercise(
    "an object",
    "return_special_tokens_mask is the encoder's option, and add_generation_prompt is the template's.",
    (options, tokenizer) => {
      const result = applyChatTemplate(tokenizer, HELLO, {
        ...options,
        tokenizer_kwargs: { ...Object(options.tokenizer_kwargs), verbose: false },
      });
      if (!result.special_tokens_mask) {
        return "There is no special_tokens_mask: the encoder never heard of the option.";
      }
      const right = applyChatTemplate(tokenizer, HELLO, { add_generation_prompt: true });
      return !same(result.input_ids, right.input_ids) &&
        "The prompt has no assistant header: the template never saw the option.";
    },
  ),
  "show-the-document": exercise(
    "a list of messages",
    "Write the note's text into the user's message, next to the question.",
    (messages, tokenizer) => {
      const prompt = textOf(tokenizer, messages);
      if (!prompt.includes("The ferry leaves at nine.")) {
        return "The note is not in the prompt. This template reads no such field.";
      }
      if (!prompt.includes("When does the ferry leave?")) return "The question has gone missing.";
    },
  ),
  "count-the-markers": exercise(
    "a number",
    "Count those that the user typed, then one for each message that the template closes.",
    (guess, tokenizer) => {
      const messages = [{ role: "system", content: "Be brief." }, ...TYPED];
      const right = count(applyChatTemplate(tokenizer, messages).input_ids, tokenizer.eos_token_id);
      if (guess < right) {
        return "There are more. The encoder cannot tell who wrote a marker, so typed ones count too.";
      }
      if (guess !== right) return "There are fewer. Only <|im_end|> counts, and nothing has opened a reply.";
    },
  ),
  "disarm-the-markers": exercise(
    "a list of numbers",
    "Leave the message as it is, and add one option.",
    (ids, tokenizer) => {
      const right = applyChatTemplate(tokenizer, TYPED, { sanitize_control_tokens: true }).input_ids;
      if (decode(tokenizer, ids) !== decode(tokenizer, right)) {
        return "The text has changed. The user's words must stay as typed.";
      }
      return !same(ids, right) &&
        `It has ${count(ids, tokenizer.eos_token_id)} end markers, and the template wrote ` +
          `${count(right, tokenizer.eos_token_id)}.`;
    },
  ),
  "mind-the-whitespace": exercise(
    "a string",
    "A dash, as in {{- and -}}, removes the whitespace on that side. Text inside quotes is always kept.",
    (chat_template, tokenizer) =>
      difference(
        textOf(tokenizer, [...HELLO, { role: "assistant", content: "Hi." }], { chat_template }),
        "<|im_start|>user\nHello.<|im_end|>\n<|im_start|>assistant\nHi.<|im_end|>\n",
      ),
  ),
  "who-refuses-a-system-message": exercise(
    "a string",
    "Look for raise_exception in the sources, or for a refusal in the table of features.",
    (name) => {
      if (name === "turns") return;
      if (name === "brackets") {
        return "That family has no system role, but it does not refuse: it moves the text into a question.";
      }
      const family = quote(name);
      return `${family} is not a family that refuses. ChatML and headers write any role that they are given.`;
    },
  ),
  "stop-at-the-right-marker": exercise(
    "a string",
    "Trace a finished reply with that template, and read the last trained characters.",
    (marker) =>
      marker !== "<|eot_id|>" &&
      `The headers family never ends a reply with ${quote(marker)}, so generation would run on.`,
  ),
};
