function softmax(scores) {
  const powers = scores.map(Math.exp);
  return powers.map((power) => power / powers.reduce((a, b) => a + b));
}
const hidingWith = (value) => (scores, allowed) =>
  softmax(scores.map((score, i) => allowed[i] ? score : value));

export const answers = () => ({
  "join-the-masks": [
    (mask, position) => mask.map((real, other) => other <= position ? real : 0),
    [(mask, position) => mask.map((_, other) => other <= position ? 1 : 0), /at padding/],
    [(mask) => mask, /looks ahead/],
    [(mask, position) => mask.map((real, other) => other < position ? real : 0), /at itself/],
  ],
  "apply-the-mask": [
    hidingWith(-Infinity),
    [hidingWith(0), /forbidden token/],
    [hidingWith(-100), /forbidden token/],
    [(scores, allowed) => softmax(scores).map((weight, i) => weight * allowed[i]), /add up/],
    [(scores, allowed) => softmax(scores.filter((_, i) => allowed[i])), /Each position/],
  ],
});

export const mutations = {
  weights: [["row.reduce(", "row.slice(0, -1).reduce("]],
  causal: [["position === 4", "position === 2"]],
  padding: [['"left"', '"right"'], ["column <= row", "column >= row"]],
  forgotten: [["forward(model, batch,", "forward(model, { input_ids: padded },"]],
  damage: [['the mask": masked', 'the mask": unmasked']],
};
