const sum = (values) => values.reduce((total, value) => total + value, 0);
const bytes = (size, toWhole) => (weights) =>
  weights.map((weight) => toWhole(weight / (Math.max(...weights.map(size)) / 127)));
const drift = (term) => (exact, rounded) => sum(exact.map((share, id) => term(share, rounded[id])));

export function answers() {
  return {
    "round-to-a-byte": [
      bytes(Math.abs, Math.round),
      [bytes(Number, Math.round), /scale is too small/],
      [bytes(Math.abs, Math.trunc), /nearest/],
      [bytes(Math.abs, Number), /whole number/],
    ],
    "measure-the-drift": [
      drift((p, q) => p * Math.log(p / q)),
      [drift((p, q) => Math.log(p / q)), /every token alike/],
      [drift((p, q) => q * Math.log(q / p)), /other way round/],
      [drift((p, q) => p * Math.log2(p / q)), /natural/],
    ],
  };
}

export const mutations = {
  bytes: [["Math.round", "Math.trunc"], ["weights.map(Math.abs)", "weights"]],
  divergence: [["share * Math.log", "Math.log"]],
};
