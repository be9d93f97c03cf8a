/** Exercises on generation. None needs weights. */
import { quote } from "../../options.ts";
import { difference, type Exercise, exercise, HELLO, same, textOf } from "./checks.ts";

export const GENERATION: Record<string, Exercise> = {
  "cut-off-the-prompt": exercise(
    "a function",
    "Count in tokens. The prompt's length in characters says nothing about its IDs.",
    (newIds) => {
      const got = newIds([11, 12, 13, 21, 22], [11, 12, 13], "A long prompt");
      return !same(got, [21, 22]) &&
        `For the prompt [11, 12, 13] and the output [11, 12, 13, 21, 22] it gives [${got}].`;
    },
  ),
  "spend-the-budget": exercise(
    "a number",
    "max_length counts the prompt too.",
    (guess) => {
      if (guess === 30) return "That would be max_new_tokens: 30.";
      if (guess !== 30 - 24) return "Prompt and reply together make 30 at most.";
    },
  ),
  "name-the-layer": exercise(
    "a string",
    "Go through the layers in order, and stop at the first that differs. All later differences follow from it.",
    (layer) => {
      if (layer === "ids") return;
      if (layer === "generation") return "The replies differ, but so did the input that the model was given.";
      const choices = "versions, template, ids or generation";
      return `${quote(layer)} is the same in both runs, or is no layer. Choose ${choices}.`;
    },
  ),
  "make-it-repeat": exercise(
    "an object",
    "Sampling draws random numbers, and one option fixes which.",
    ({ do_sample, seed }) => {
      if (do_sample !== true) return "That repeats, but it no longer samples.";
      if (!Number.isInteger(seed)) return "Each run draws other random numbers, so the replies differ.";
    },
  ),
  "count-the-survivors": exercise(
    "a number",
    "Add the probabilities from the top. The token that takes the sum to top_p or past it is the last to stay.",
    (guess) => {
      if (guess < 3) return "Those add up to less than 0.85, so top_p needs another.";
      if (guess !== 3) return "Fewer tokens than that already add up to 0.85.";
    },
  ),
  "turn-up-the-heat": exercise(
    "an object",
    "Greedy decoding takes the top token, and no temperature changes which that is.",
    ({ do_sample, temperature }) => {
      if (do_sample !== true) return "Nothing is drawn at random here, so the temperature has no effect.";
      if (!(Number(temperature) > 1)) return "A temperature of 1 or less does not flatten the distribution.";
    },
  ),
  "read-a-loss": exercise(
    "a number",
    "The loss is −ln p, so p is Math.exp(-loss).",
    (guess) => {
      if (Math.abs(guess - Math.exp(-2.3)) < 0.01) return;
      if (guess > 0 && guess <= 1) return `That probability has a loss of ${(-Math.log(guess)).toFixed(2)}.`;
      return "Give a probability, from 0 to 1.";
    },
  ),
  "mend-the-prompt": exercise(
    "a string",
    "Compare it with the template's own output. There are two faults: a newline and a role.",
    (prompt, tokenizer) => {
      const messages = [{ role: "system", content: "Be brief." }, ...HELLO];
      return difference(prompt, textOf(tokenizer, messages, { add_generation_prompt: true }));
    },
  ),
};
