const LAYERS = ["versions", "template", "ids", "generation"];

export function answers() {
  return {
    "name-the-layer": [
      (before, after) => LAYERS.find((layer) => before[layer] !== after[layer]),
      [(before, after) => LAYERS.findLast((layer) => before[layer] !== after[layer]), /earlier layer/],
      [
        (before, after) => Object.keys(before).find((layer) => before[layer] !== after[layer]),
        /earlier layer/,
      ],
      [(before, after) => LAYERS.slice(1).find((layer) => before[layer] !== after[layer]), /earlier layer/],
      [
        (before, after) => LAYERS.find((layer) => layer !== "ids" && before[layer] !== after[layer]),
        /earlier layer/,
      ],
      [() => "versions", /agree/],
      [() => "tokenizer", /no layer/],
    ],
    "make-it-repeat": [
      (options, spare) => ({ ...options, seed: options.seed ?? spare }),
      [(options) => ({ ...options, do_sample: false }), /no longer samples/],
      [(options) => options, /no seed/],
      [(options, seed) => ({ ...options, seed }), /had a seed already/],
      [(options, spare) => ({ ...options, seed: options.seed || spare }), /had a seed already/],
      [(options) => ({ seed: 7, ...options }), /spare one/],
      [(options, seed) => ({ seed, ...options, temperature: 0 }), /other options/],
    ],
  };
}

export const mutations = {
  comparing: [["truncation: true", "truncation: false"], ["max_length: 12", "max_length: 120"]],
};
