const sum = (values) => values.reduce((total, value) => total + value, 0);
const below = (shares, top_p) => shares.filter((_, i) => sum(shares.slice(0, i + 1)) < top_p).length;

export function answers() {
  return {
    "count-the-survivors": [
      (shares, top_p) => below(shares, top_p) + 1,
      [(shares, top_p) => Math.max(1, below(shares, top_p)), /needs another/],
      [(shares, top_p) => shares.filter((share) => share >= top_p).length, /limit on the sum/],
      [(shares) => shares.length, /keeps them all/],
    ],
    "turn-up-the-heat": [
      (temperature) => ({ do_sample: true, temperature, top_k: null, top_p: 1, seed: 3 }),
      [(temperature) => ({ do_sample: false, temperature, top_k: 0, top_p: 1 }), /no effect/],
      [() => ({ do_sample: true, temperature: 1.4, top_k: 0, top_p: 1 }), /that the function is given/],
      [(temperature) => ({ do_sample: true, temperature }), /top_k still/],
      [(temperature) => ({ do_sample: true, temperature, top_k: 0 }), /top_p may still/],
    ],
  };
}

export const mutations = {
  temperature: [["percent({ temperature })", "percent({ temperature: 1 / temperature })"]],
  filters: [["top_p: 0.85", "top_p: 0.75"]],
  format: [[
    ', legs: { enum: [2, 4, 8] } };\nconst schema = { type: "object", properties, required: ["animal", "legs"]',
    ' };\nconst schema = { type: "object", properties, required: ["animal"]',
  ]],
};
