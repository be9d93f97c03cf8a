/** Exercises on training data: masks, ChatML, and rows that an audit would flag. */
import { trace } from "../../explain/trace.ts";
import { quote } from "../../core/host/options.ts";
import { applyChatTemplate } from "../../steps/apply.ts";
import { decode } from "../../steps/decode.ts";
import { type Exercise, trials } from "./checks.ts";
import { assistant, chatml, type PlainMessage, REPLY_HEADER, textOf, user } from "./inputs.ts";

const ANSWERED = [user("Hello."), assistant("Hi.")];

/** A row as it is when somebody stores it after applying the template. */
const templated = (row: PlainMessage[]) =>
  row.map((turn) => turn.role === "user" ? user(chatml([turn])) : assistant(`${turn.content}<|im_end|>`));

export const TRAINING: Record<string, Exercise> = {
  "train-the-stop-token": trials({
    hint: "Move {% endgeneration %}, so that the block holds the end marker too.",
    input: (draw) => ({ messages: draw.messages(draw.pick([2, 4])) }),
    answer: {
      kind: "a string",
      run(chat_template: string, { messages }, tokenizer) {
        const options = { chat_template, return_assistant_tokens_mask: true };
        const { input_ids, assistant_masks } = applyChatTemplate(tokenizer, messages, options);
        const trained = decode(tokenizer, input_ids.filter((_, i) => assistant_masks[i]));
        return trained.replaceAll("<|im_end|>\n", "<|im_end|>");
      },
    },
    expected: ({ messages }) =>
      messages.filter(({ role }) => role === "assistant").map(({ content }) => `${content}<|im_end|>`).join(
        "",
      ),
    explain(got, { messages }) {
      if (got === "") return "The mask is all zeros: nothing is inside a generation block.";
      if (got.includes(messages[0].content)) return "The mask covers the user's words too.";
      if (got.includes("assistant")) return "The mask covers the header, which the prompt supplies.";
      return !got.includes("<|im_end|>") &&
        "The mask covers the reply but not <|im_end|>, so the model would never learn to stop.";
    },
  }),
  "close-the-response": trials({
    hint: "A finished response ends as every other message does.",
    input: (draw) => ({ first: draw.question(), response: draw.reply(), second: draw.question() }),
    expected: ({ first, response, second }) =>
      chatml([user(first), assistant(response), user(second)]) + REPLY_HEADER,
    explain(got, { response }, expected) {
      if (got.startsWith(expected)) return "The last reply is still to come, so it must stay open.";
      if (got.includes(`${response}<|im_end|><|im_start|>`)) {
        return "The end marker is there, but not its newline.";
      }
      return !got.includes(`${response}<|im_end|>`) &&
        "No end marker follows the response, so it never ends.";
    },
  }),
  "train-on-the-last-reply": trials({
    hint: 'mask gives labels, and its option train_on is "all" or "last".',
    input: (draw) => ({ row: [...ANSWERED, ...draw.messages(draw.pick([2, 4]))] }),
    expected: ({ row }, tokenizer) => trace(tokenizer, row, { train_on: "last" }).labels,
    explain(got, _, expected, tokenizer) {
      if (got.length !== expected.length) return "Each token needs a label: -100 if it is not trained.";
      const trained = decode(tokenizer, got.filter((id) => id >= 0));
      if (trained.includes("Hello.")) {
        return "The user's words are trained too, so the model would learn to write questions.";
      }
      if (trained.includes("Hi.")) return "The first reply is trained too.";
      return `These labels train ${quote(trained)}.`;
    },
  }),
  "untemplate-a-row": trials({
    hint: "A row holds only what was said. The template adds the markers, the role names and their newlines.",
    input: (draw) => ({ row: templated(draw.messages(draw.pick([2, 4]))) }),
    expected: ({ row }) =>
      row.map(({ role, content }) => ({
        role,
        content: content.replace(/<\|im_start\|>\w+\n|<\|im_end\|>\n?/g, ""),
      })),
    accepts: (got, _, expected, tokenizer) => textOf(tokenizer, got) === textOf(tokenizer, expected),
    explain(got) {
      const holds = (pattern: RegExp) => got.some(({ content }) => pattern.test(content));
      if (holds(/<\|im_/)) {
        return "A message still holds markers, and the template would wrap it in a second set.";
      }
      if (holds(/^user/)) return "The markers are gone, but the role's name is still in the text.";
      return holds(/^\s|\s$/) && "A newline of the template's is still in the text.";
    },
  }),
  "keep-the-whole-reply": trials({
    hint: "Find the position of the last label that is not -100, and add one.",
    input: (draw) => ({ row: draw.messages(draw.pick([2, 4])) }),
    expected: ({ row }, tokenizer) =>
      trace(tokenizer, row).tokens.map(({ trained }) => trained).lastIndexOf(true) + 1,
    explain(got, _, expected) {
      if (got === expected - 1) {
        return "That loses the last stop token. Positions count from 0, and lengths from 1.";
      }
      if (got < expected) return "That cuts into the replies. The limit counts untrained tokens too.";
      return got > expected &&
        "That keeps it, but so does a smaller limit. The newline after the stop token is not trained.";
    },
  }),
};
