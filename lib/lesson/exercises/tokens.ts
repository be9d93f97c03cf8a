/** Exercises on IDs: encoding, decoding, padding, truncation. */
import { applyChatTemplate } from "../../steps/apply.ts";
import { encode } from "../../steps/encode.ts";
import { IGNORED } from "../../steps/mask.ts";
import { decodeStream } from "../../steps/decode.ts";
import type { Tokenizer } from "../../core/tokenizer/tokenizer.ts";
import { type Exercise, same, trials } from "./checks.ts";
import { assistant, count, type PlainMessage, textOf } from "./inputs.ts";

/** From the tiny BERT-style vocabulary. */
const BERT: Record<string, number> = { "[CLS]": 2, "[SEP]": 3, hello: 6, world: 7, token: 8, walk: 10 };

const filled = (length: number, value: number): number[] => Array(length).fill(value);

function promptIds(tokenizer: Tokenizer, messages: PlainMessage[]): number[] {
  return applyChatTemplate(tokenizer, messages, { add_generation_prompt: true }).input_ids;
}

/** What `generate` would return, had the model given this reply. */
function exchange(tokenizer: Tokenizer, history: PlainMessage[], reply: string) {
  const input_ids = promptIds(tokenizer, history);
  const output = [...input_ids, ...encode(tokenizer, reply + tokenizer.eos_token).input_ids];
  return { history, input_ids, output };
}

function streamed(tokenizer: Tokenizer, ids: number[]): string[] {
  const stream = decodeStream(tokenizer);
  return ids.map((id) => stream.push(id));
}

export const TOKENS: Record<string, Exercise> = {
  "count-the-prompt": trials({
    hint:
      "Render the messages with add_generation_prompt: true, encode that prompt, and count its input_ids.",
    input: (draw) => ({ messages: draw.messages(draw.pick([1, 3])) }),
    expected: ({ messages }, tokenizer) => promptIds(tokenizer, messages).length,
    explain(got, { messages }, _, tokenizer) {
      const texts = [false, true].map((add_generation_prompt) =>
        textOf(tokenizer, messages, { add_generation_prompt })
      );
      if (texts.some((text) => got === text.length)) {
        return "That counts characters. A token is often several.";
      }
      if (got === encode(tokenizer, texts[0]).input_ids.length) {
        return "The assistant's header is not counted.";
      }
      const words = encode(tokenizer, messages.map(({ content }) => content)).input_ids.flat().length;
      return got <= words && "That is the user's words at most. The template's tokens count too.";
    },
  }),
  "keep-the-replies": trials({
    hint: "A token that is not trained has the label -100. Keep all the others.",
    input(draw) {
      const turn = () => [...filled(draw.number(2, 4), IGNORED), ...draw.ids(1, 3), draw.pick([0, 2])];
      return { labels: [...turn(), ...turn(), IGNORED] };
    },
    expected: ({ labels }) => labels.filter((label) => label !== IGNORED),
    explain(got, _, expected) {
      if (got.length && got.every((label) => label === IGNORED)) {
        return "Those are the ones that are not trained.";
      }
      if (got.includes(IGNORED)) return "-100 is no token's ID. It marks a token that is left out.";
      return same(got, expected.filter(Boolean)) && "0 is a token's ID like any other.";
    },
  }),
  "count-the-digits": trials({
    hint: 'Look at tokenStrip(tokenizer, "1234567").',
    input: (draw) => ({ digits: draw.ids(2, 5).join("").slice(draw.number(0, 1)) }),
    expected: ({ digits }, tokenizer) => encode(tokenizer, digits).input_ids.length,
    explain(got, _, expected) {
      if (got === 1) return "No vocabulary could hold every number, so a number is cut up.";
      if (got < expected) return "Some tokenizers keep two or three digits together, but this one does not.";
      return got > expected && "There are fewer. Nothing is added before or after the digits.";
    },
  }),
  "one-start-token": trials({
    hint: "The template has written the markers already. Tell encode not to add its own.",
    input: (draw) => ({
      prompt: `[CLS]${draw.ids(1, 4).map(() => draw.pick(Object.keys(BERT).slice(2))).join(" ")}[SEP]`,
    }),
    expected: ({ prompt }) => prompt.match(/\[\w+\]|\w+/g)!.map((token) => BERT[token]),
    explain(got) {
      const [starts, ends] = [count(got, BERT["[CLS]"]), count(got, BERT["[SEP]"])];
      if (starts > 1) return "[CLS] is there twice: once from the template, and once from the encoder.";
      if (ends > 1) return "[CLS] is mended, but [SEP] is still there twice.";
      return starts === 0 && "There is no [CLS], whose ID is 2. The model expects exactly one.";
    },
  }),
  "store-only-the-reply": trials({
    hint:
      "Decode only what follows the prompt, and skip special tokens: the template will write the end marker again.",
    input: (draw, tokenizer) => exchange(tokenizer, draw.messages(draw.pick([1, 3])), draw.reply()),
    expected: ({ history, input_ids, output }, tokenizer) => [
      ...history,
      assistant(streamed(tokenizer, output.slice(input_ids.length, -1)).join("")),
    ],
    explain(got, { history }, expected) {
      if (got.length < expected.length) {
        return "The model remembers nothing, so keep every earlier message too.";
      }
      const { role, content } = got.at(-1)!;
      if (role !== "assistant") return "The reply is the assistant's, so give it that role.";
      if (content.includes(history[0].content)) {
        return "The reply holds the whole prompt, which the next turn would repeat.";
      }
      return content.includes("<|") &&
        "The reply holds its stop token, so the next prompt would close it twice.";
    },
  }),
  "stream-whole-characters": trials({
    hint: "decodeStream(tokenizer).push(id) holds bytes back until their character is whole.",
    input: (draw, tokenizer) => ({
      ids: encode(tokenizer, `${draw.reply()} ${draw.pick(["🚣🏽", "🪸", "𓊝"])} ${draw.question()}`).input_ids,
    }),
    expected: ({ ids }, tokenizer) => streamed(tokenizer, ids),
    accepts: (got, { ids }, expected) =>
      got.join("") === expected.join("") && got.length >= ids.length && got[0] === expected[0],
    explain(got, _, expected) {
      const [text, right] = [got.join(""), expected.join("")];
      if (text === right) return "The text is right, but each piece should come with its own token.";
      if (text.includes("\ufffd")) {
        return "A token that is part of a character was decoded alone, which gives �.";
      }
      return text.length < right.length &&
        "Characters that take several tokens are lost. Hold their bytes back.";
    },
  }),
  "slice-by-width": trials({
    hint: "The output row starts with the whole input row, padding included.",
    input(draw) {
      const [padding, prompt] = [filled(draw.number(1, 3), 0), draw.ids(2, 5)];
      return {
        output: [...padding, ...prompt, ...draw.ids(1, 5)],
        mask: [...padding, ...filled(prompt.length, 1)],
      };
    },
    expected: ({ output, mask }) => output.slice(mask.length),
    explain(got, { output, mask }, expected) {
      if (same(got, output.slice(count(mask, 1)))) {
        return "The mask's sum leaves out the padding, which still takes up places.";
      }
      if (got.length && same(got, output.slice(0, got.length))) {
        return "That is the row's start. The new IDs are at its end.";
      }
      if (got.length > expected.length) return "That keeps some of the prompt, which is as wide as its mask.";
      return got.length < expected.length && "That loses some of the reply, which can have any length.";
    },
  }),
  "padding-is-a-place": trials({
    hint: "The attention mask knows which positions are padding. The ID does not.",
    input(draw) {
      const [text, padding] = [[...draw.ids(1, 3), 2, ...draw.ids(0, 2), 2], filled(draw.number(1, 3), 2)];
      const [ones, zeros] = [filled(text.length, 1), filled(padding.length, 0)];
      return draw.pick([
        { ids: [...text, ...padding], mask: [...ones, ...zeros] },
        { ids: [...padding, ...text], mask: [...zeros, ...ones] },
      ]);
    },
    expected: ({ ids, mask }) => ids.map((id, i) => mask[i] ? id : IGNORED),
    explain(got, { ids, mask }) {
      if (got.length !== ids.length) return "Each position needs a label, so that the row keeps its width.";
      if (got.some((label, i) => !mask[i] && label !== IGNORED)) {
        return "Some padding is trained. Its label must be -100.";
      }
      return got.some((label, i) => mask[i] && label === IGNORED && ids[i] === 2) &&
        "A 2 whose mask is 1 is a real stop token, and a model that is not trained on it never learns to stop.";
    },
  }),
  "keep-the-end": trials({
    hint:
      "It takes two things: truncation must be switched on, and the tokenizer's truncation_side must be left.",
    input: (draw) => ({ messages: draw.messages(3), max_length: draw.number(5, 12) }),
    expected: ({ messages, max_length }, tokenizer) => promptIds(tokenizer, messages).slice(-max_length),
    explain(got, { messages, max_length }, _, tokenizer) {
      const whole = promptIds(tokenizer, messages);
      if (same(got, whole)) return "Nothing is cut. In a chat call, max_length needs truncation: true.";
      if (same(got, whole.slice(0, max_length))) {
        return "That is the prompt's start, so the assistant's header is lost.";
      }
      return got.length === max_length &&
        "The length is right, but it does not end with the assistant's header.";
    },
  }),
  "leave-room": trials({
    hint: "The model's window holds the prompt and the reply together.",
    input: (draw) => ({ window: 20 * draw.number(6, 50), reply: 10 * draw.number(1, 5) }),
    expected: ({ window, reply }) => ({ max_length: window, max_new_tokens: reply }),
    accepts: ({ max_length, max_new_tokens = 0 }, { window, reply }) =>
      max_length - max_new_tokens === window - reply,
    explain({ max_length, max_new_tokens = 0 }, { window, reply }) {
      if (max_length === undefined) return "fit needs max_length, which is the whole window.";
      const left = window - (max_length - max_new_tokens);
      if (left === 2 * reply) {
        return "That makes room twice: fit takes max_new_tokens off max_length by itself.";
      }
      if (left <= 0) return "The prompt may fill the whole window, which leaves no room for the reply.";
      return `That leaves ${left} tokens for the reply, not ${reply}.`;
    },
  }),
};
