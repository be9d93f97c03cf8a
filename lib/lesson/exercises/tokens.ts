/** Exercises on IDs: encoding, decoding, padding, truncation. */
import { applyChatTemplate } from "../../steps/apply.ts";
import { quote } from "../../options.ts";
import { encode } from "../../steps/encode.ts";
import { count, type Exercise, exercise, HELLO, same } from "./checks.ts";

/** `[CLS] hello world [SEP]` in the tiny BERT-style vocabulary. */
const [CLS, SEP] = [2, 3];
const HELLO_WORLD = [CLS, 6, 7, SEP];

export const TOKENS: Record<string, Exercise> = {
  "count-the-digits": exercise(
    "a number",
    "Try tokenStrip on a shorter number.",
    (guess, tokenizer) => {
      const right = encode(tokenizer, "1234567").input_ids.length;
      return guess !== right &&
        `There are ${guess < right ? "more" : "fewer"}. Numbers are split before any merging.`;
    },
  ),
  "one-start-token": exercise(
    "a list of numbers",
    "The template has written the markers already. Tell encode not to add its own.",
    (ids) => {
      if (count(ids, CLS) > 1) {
        return "[CLS] is there twice: once from the template, and once from the encoder.";
      }
      if (!same(ids, HELLO_WORLD)) return "It should read [CLS] hello world [SEP].";
    },
  ),
  "store-only-the-reply": exercise(
    "a list of messages",
    "Decode only what follows the prompt, and skip special tokens: the template will write the end marker again.",
    (history) => {
      const content = String(history.at(-1)?.content);
      if (content.includes("Hello.")) {
        return "The reply holds the whole prompt, which the next turn would repeat.";
      }
      if (content.includes("<|")) {
        return "The reply holds its stop token, so the next prompt would close it twice.";
      }
      return !same(history, [...HELLO, { role: "assistant", content: "Good day." }]) &&
        'The history should be the question and the reply "Good day."';
    },
  ),
  "stream-whole-characters": exercise(
    "a function",
    "decodeStream(tokenizer).push(id) holds bytes back until their character is whole.",
    (piecesOf, tokenizer) => {
      const text = "Row 🚣🏽 on";
      const { input_ids } = encode(tokenizer, text);
      const pieces = piecesOf(input_ids) as string[];
      if (pieces.join("") !== text) {
        return `The pieces join to ${quote(pieces.join(""))}. A token can be part of a character.`;
      }
      return pieces.length < input_ids.length &&
        "The text is right, but it should come as one piece for each token.";
    },
  ),
  "slice-by-width": exercise(
    "a function",
    "The output row starts with the whole input row, padding included.",
    (newIds) => {
      const got = newIds([0, 0, 11, 12, 13, 21, 22], [0, 0, 1, 1, 1]);
      return !same(got, [21, 22]) &&
        `For the output [0, 0, 11, 12, 13, 21, 22] with mask [0, 0, 1, 1, 1] it gives [${got}], ` +
          "not [21, 22]. The mask's sum leaves out the padding, which still takes up places.";
    },
  ),
  "padding-is-a-place": exercise(
    "a function",
    "The attention mask knows which positions are padding. The ID does not.",
    (labelsOf) => {
      const got = labelsOf([7, 8, 2, 2, 2], [1, 1, 1, 0, 0]);
      return !same(got, [7, 8, 2, -100, -100]) &&
        `For [7, 8, 2, 2, 2] with mask [1, 1, 1, 0, 0] it gives [${got}]. The ` +
          "first 2 is the real stop token, and a model that is not trained on it never learns to stop.";
    },
  ),
  "keep-the-end": exercise(
    "a list of numbers",
    "It takes two things: truncation must be switched on, and the tokenizer's truncation_side must be left.",
    (ids, tokenizer) => {
      const whole = applyChatTemplate(tokenizer, HELLO, { add_generation_prompt: true }).input_ids;
      if (ids.length !== 6) {
        return `It has ${ids.length} tokens. In a chat call, max_length alone cuts nothing.`;
      }
      return !same(ids, whole.slice(-6)) &&
        "These are not the last six tokens, so the assistant's header is lost.";
    },
  ),
  "leave-room": exercise(
    "an object",
    "The model's window holds the prompt and the reply together.",
    ({ max_length, max_new_tokens = 0 }) => {
      const budget = Number(max_length) - Number(max_new_tokens);
      return budget !== 80 &&
        `This lets the prompt take ${budget} tokens, which leaves ${120 - budget} for the reply, not 40.`;
    },
  ),
};
