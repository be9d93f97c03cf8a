const sum = (values) => values.reduce((total, value) => total + value, 0);
const below = (shares, top_p) => shares.filter((_, i) => sum(shares.slice(0, i + 1)) < top_p).length;

export function answers() {
  return {
    "count-the-survivors": [
      (shares, top_p) => below(shares, top_p) + 1,
      [(shares, top_p) => Math.max(1, below(shares, top_p)), /needs another/],
      [(shares, top_p) => shares.filter((share) => share >= top_p).length, /not a bar/],
      [(shares) => shares.length, /keeps them all/],
    ],
    "turn-up-the-heat": [
      { do_sample: true, temperature: 1.4 },
      [{ do_sample: false, temperature: 5 }, /no effect/],
      [{ do_sample: true, temperature: 0.5 }, /flatten/],
      [{ do_sample: true, temperature: 1.4, top_k: 1 }, /one token/],
    ],
  };
}
