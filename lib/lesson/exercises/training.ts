/** Exercises on training data: masks, ChatML, and rows that an audit would flag. */
import { applyChatTemplate } from "../../steps/apply.ts";
import { trace } from "../../explain/trace.ts";
import { quote } from "../../options.ts";
import { decode } from "../../tokens/decode.ts";
import { difference, type Exercise, exercise, HELLO, same, textOf } from "./checks.ts";

const ANSWERED = [...HELLO, { role: "assistant", content: "Hi." }];
const TWO_TURNS = [...ANSWERED, { role: "user", content: "Bye." }, {
  role: "assistant",
  content: "Farewell.",
}];

export const TRAINING: Record<string, Exercise> = {
  "train-the-stop-token": exercise(
    "a string",
    "Move {% endgeneration %}, so that the block holds the end marker too.",
    (chat_template, tokenizer) => {
      const options = { chat_template, return_assistant_tokens_mask: true };
      const { input_ids, assistant_masks } = applyChatTemplate(tokenizer, ANSWERED, options);
      const trained = decode(tokenizer, input_ids.filter((_, i) => assistant_masks[i])).trimEnd();
      if (trained === "Hi.") {
        return "The mask covers the reply but not <|im_end|>, so the model would never learn to stop.";
      }
      return trained !== "Hi.<|im_end|>" &&
        `The mask covers ${quote(trained)}, and should cover "Hi.<|im_end|>".`;
    },
  ),
  "close-the-response": exercise(
    "a string",
    "A finished response ends as every other message does.",
    (prompt) =>
      difference(
        prompt,
        "<|im_start|>user\nHello.<|im_end|>\n<|im_start|>assistant\nHi.<|im_end|>\n" +
          "<|im_start|>user\nBye.<|im_end|>\n<|im_start|>assistant\n",
      ),
  ),
  "train-on-the-last-reply": exercise(
    "a list of numbers",
    'trace gives labels, and its option train_on is "all" or "last".',
    (labels, tokenizer) => {
      const trained = decode(tokenizer, labels.filter((id) => id >= 0));
      if (trained.includes("Hello.")) {
        return "The user's words are trained too, so the model would learn to write questions.";
      }
      if (trained.includes("Hi.")) return "The first reply is trained too.";
      return !same(labels, trace(tokenizer, TWO_TURNS, { train_on: "last" }).labels) &&
        `These labels train ${quote(trained)}.`;
    },
  ),
  "untemplate-a-row": exercise(
    "a list of messages",
    "A row holds only what was said. The template adds the markers and the role names.",
    (messages, tokenizer) =>
      messages.some(({ content }) => String(content).includes("<|im_"))
        ? "A message still holds markers, and the template would wrap it in a second set."
        : difference(textOf(tokenizer, messages), textOf(tokenizer, ANSWERED)),
  ),
  "keep-the-whole-reply": exercise(
    "a number",
    "Find the position of the last trained token in trace(tokenizer, row).tokens, and add one.",
    (length, tokenizer) => {
      const right = trace(tokenizer, TWO_TURNS).tokens.map(({ trained }) => trained).lastIndexOf(true) + 1;
      if (length < right) return `At ${length} tokens the row loses its last stop token, at least.`;
      if (length !== right) {
        return "That keeps it, but so does a smaller limit. The newline after the stop token is not trained.";
      }
    },
  ),
};
