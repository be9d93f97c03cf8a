/** Exercises on generation. None needs weights. */
import { probabilities } from "../../core/model/sampling.ts";
import { quote } from "../../core/host/options.ts";
import { type Exercise, exercise, same, trials } from "./checks.ts";
import { chatml, REPLY_HEADER, system, user } from "./inputs.ts";

const LAYERS = ["versions", "template", "ids", "generation"] as const;
type RunLayers = Record<typeof LAYERS[number], string>;
const RUN: RunLayers = { versions: "1.0", template: "Hi.", ids: "7 8", generation: "Ahoy." };
const OTHER_RUN: RunLayers = { versions: "1.1", template: "Hi. ", ids: "7 8 9", generation: "Aye." };

/** Two runs that part at one layer, and end with different replies. */
function runsPartingAt(layer: keyof RunLayers, alsoAt = layer) {
  const changed = [layer, alsoAt, "generation" as const].map((name) => [name, OTHER_RUN[name]]);
  return { before: RUN, after: { ...RUN, ...Object.fromEntries(changed) } as RunLayers };
}

/** In hundredths, so that no sum comes within rounding of a top_p that ends in 5 thousandths. */
const SHARES = [[50, 30, 10, 6, 4], [90, 5, 3, 2], [25, 22, 20, 18, 15], [40, 35, 15, 10]];

export const GENERATION: Record<string, Exercise> = {
  "cut-off-the-prompt": trials({
    hint: "Count in tokens. The prompt's length in characters says nothing about its IDs.",
    input(draw) {
      const input_ids = draw.ids(2, 5);
      const prompt = draw.pick(["Name a knot.", "When is high tide?"]);
      return { output: [...input_ids, ...draw.ids(1, 4), input_ids[0]], input_ids, prompt };
    },
    expected: ({ output, input_ids }) => output.slice(input_ids.length),
    explain(got, { output, input_ids }, expected) {
      if (got.length === 0) return "Nothing is left. A prompt has more characters than tokens.";
      if (same(got, input_ids)) return "That is the prompt. The reply comes after it.";
      if (same(got, output.filter((id) => !input_ids.includes(id)))) {
        return "A reply may use the prompt's tokens again. Cut by position, not by ID.";
      }
      return got.length > expected.length
        ? "That keeps some of the prompt."
        : "That loses some of the reply, which can have any length.";
    },
  }),
  "spend-the-budget": trials({
    hint: "max_length counts the prompt too.",
    input: (draw) => ({ prompt_tokens: draw.number(10, 29), max_length: draw.number(30, 60) }),
    expected: ({ prompt_tokens, max_length }) => max_length - prompt_tokens,
    explain(got, { max_length }, expected) {
      if (got === max_length) return `That would be max_new_tokens: ${max_length}.`;
      if (got === expected - 1) return "No place is kept for the stop token. It counts as a new token.";
      return got > expected && `Prompt and reply together make ${max_length} at most.`;
    },
  }),
  "name-the-layer": trials({
    hint:
      "Go through the layers in order, and stop at the first that differs. All later differences follow from it.",
    input: (draw) => runsPartingAt(draw.pick(LAYERS), draw.pick(LAYERS)),
    expected: ({ before, after }): string => LAYERS.find((layer) => before[layer] !== after[layer])!,
    explain(got, { before, after }) {
      const layer = LAYERS.find((name) => name === got);
      if (!layer) return `${quote(got)} is no layer. Choose ${LAYERS.join(", ")}.`;
      if (before[layer] === after[layer]) return `The two runs agree in ${layer}.`;
      return `They do differ in ${layer}, but an earlier layer differs too, and explains it.`;
    },
  }),
  "make-it-repeat": exercise(
    "an object",
    "Sampling draws random numbers, and one option fixes which.",
    ({ do_sample, seed, temperature, top_k }) => {
      if (do_sample !== true) return "That repeats, but it no longer samples.";
      if (temperature === 0 || top_k === 1) {
        return "That leaves one token to draw from, which is greedy decoding.";
      }
      if (seed === undefined) return "Each run draws other random numbers, so the replies differ.";
      return !Number.isInteger(seed) && `A seed is one fixed whole number, and this is ${quote(seed)}.`;
    },
  ),
  "count-the-survivors": trials({
    hint:
      "Add the probabilities from the top. The token that takes the sum to top_p or past it is the last to stay.",
    input: (draw) => ({
      shares: draw.pick(SHARES).map((share) => share / 100),
      top_p: (10 * draw.number(30, 94) + 5) / 1000,
    }),
    expected: ({ shares, top_p }) => probabilities(shares.map(Math.log), { top_p }).filter(Boolean).length,
    explain(got, { shares, top_p }, expected) {
      if (got === 0) {
        return "At least one token always stays. top_p is a sum, not a bar that each token must reach.";
      }
      if (got < expected) return `Those add up to less than ${top_p}, so top_p needs another.`;
      if (got === shares.length) return `That keeps them all, but fewer already add up to ${top_p}.`;
      return got > expected && `That is too many: the first ${expected} already reach ${top_p}.`;
    },
  }),
  "turn-up-the-heat": exercise(
    "an object",
    "Greedy decoding takes the top token, and no temperature changes which that is.",
    ({ do_sample, temperature, top_k }) => {
      if (do_sample !== true) return "Nothing is drawn at random here, so the temperature has no effect.";
      if (top_k === 1) return "top_k: 1 leaves one token to draw from, whatever the temperature.";
      if (!(Number(temperature) > 1)) return "A temperature of 1 or less does not flatten the distribution.";
    },
  ),
  "read-a-loss": trials({
    hint: "The loss is −ln p, so p is Math.exp(-loss).",
    input: (draw) => ({ loss: draw.number(2, 30) / 10 }),
    expected: ({ loss }) => Math.exp(-loss),
    accepts: (got, _, expected) => Math.abs(got - expected) < 0.01,
    explain(got, { loss }) {
      if (got > 1) return "A probability is 1 at most. Mind the minus sign.";
      if (got <= 0) return "A probability is above 0, however high the loss.";
      if (same(got, 10 ** -loss) || same(got, 2 ** -loss)) {
        return "The loss uses the natural logarithm, whose base is e.";
      }
      return got > 0 && `That probability has a loss of about ${(-Math.log(got)).toFixed(2)}.`;
    },
  }),
  "mend-the-prompt": trials({
    hint: "Compare it with the template's own output. There are two faults: a newline and a role.",
    input: (draw) => ({ rules: draw.pick(["Be brief.", "Be kind."]), question: draw.question() }),
    expected: ({ rules, question }) => chatml([system(rules), user(question)]) + REPLY_HEADER,
    explain(got, _, expected) {
      if (got.includes("<|im_start|>human")) return "ChatML has no role called human.";
      return got === expected.trimEnd() &&
        "The roles are right, but the assistant's header lacks its newline.";
    },
  }),
};
