const LAYERS = ["versions", "template", "ids", "generation"];

export function answers() {
  return {
    "name-the-layer": [
      (before, after) => LAYERS.find((layer) => before[layer] !== after[layer]),
      [(before, after) => LAYERS.findLast((layer) => before[layer] !== after[layer]), /earlier layer/],
      [() => "versions", /agree/],
      [() => "tokenizer", /no layer/],
    ],
    "make-it-repeat": [
      { do_sample: true, seed: 7 },
      [{ do_sample: false }, /no longer samples/],
      [{ do_sample: true, temperature: 0 }, /greedy/],
      [{ do_sample: true, seed: 0.5 }, /whole number/],
    ],
  };
}
