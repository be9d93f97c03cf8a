// The checkers of lesson 11's exercises.
import { exercise, trials } from "tokenwalk/lesson";

const quote = JSON.stringify;
const LAYERS = ["versions", "template", "ids", "generation"];
const RUN = { versions: "1.0", template: "Hi.", ids: "7 8", generation: "Ahoy." };
const OTHER_RUN = { versions: "1.1", template: "Hi. ", ids: "7 8 9", generation: "Aye." };
/** Two runs that part at one layer, and end with different replies. */
function runsPartingAt(layer, alsoAt = layer) {
  const changed = [layer, alsoAt, "generation"].map((name) => [name, OTHER_RUN[name]]);
  return { before: RUN, after: { ...RUN, ...Object.fromEntries(changed) } };
}

export default {
  "name-the-layer": trials({
    hint:
      "Go through the layers in order, and stop at the first that differs. All later differences follow from it.",
    input: (draw) => runsPartingAt(draw.pick(LAYERS), draw.pick(LAYERS)),
    expected: ({ before, after }) => LAYERS.find((layer) => before[layer] !== after[layer]),
    explain(got, { before, after }) {
      const layer = LAYERS.find((name) => name === got);
      if (!layer) {
        return `${quote(got)} is no layer. Choose ${LAYERS.join(", ")}.`;
      }
      if (before[layer] === after[layer]) {
        return `The two runs agree in ${layer}.`;
      }
      return `They do differ in ${layer}, but an earlier layer differs too, and explains it.`;
    },
  }),
  "make-it-repeat": exercise(
    "an object",
    "Sampling draws random numbers, and one option fixes which.",
    ({ do_sample, seed, temperature, top_k }) => {
      if (do_sample !== true) {
        return "That repeats, but it no longer samples.";
      }
      if (temperature === 0 || top_k === 1) {
        return "That leaves one token to draw from, which is greedy decoding.";
      }
      if (seed === undefined) {
        return "Each run draws other random numbers, so the replies differ.";
      }
      return !Number.isInteger(seed) && `A seed is one fixed whole number, and this is ${quote(seed)}.`;
    },
  ),
};
