const ranksOf = (symbols, rankOf) =>
  symbols.slice(1).map((right, i) => rankOf(symbols[i], right) ?? Infinity);
const choosing = (pick) => (symbols, rankOf) => {
  const ranks = ranksOf(symbols, rankOf);
  return ranks.some(Number.isFinite) ? pick(ranks) : -1;
};
const lowest = choosing((ranks) => ranks.indexOf(Math.min(...ranks)));
const first = choosing((ranks) => ranks.findIndex(Number.isFinite));

const merging = (next, rounds = Infinity, width = 2) => (symbols, rankOf) => {
  for (let round = 0, i; round < rounds && (i = next(symbols, rankOf)) >= 0; round++) {
    symbols.splice(i, width, symbols[i] + symbols[i + 1]);
  }
  return symbols;
};

export const answers = () => ({
  "choose-the-pair": [
    lowest,
    [first, /lower rank/],
    [choosing((ranks) => ranks.lastIndexOf(Math.min(...ranks))), /first one wins/],
    [
      (symbols, rankOf) => lowest(symbols, (left, right) => rankOf(left, right) || null),
      /no pair|lower rank/,
    ],
    [(symbols, rankOf) => Math.max(0, lowest(symbols, rankOf)), /answer is -1/],
  ],
  "write-the-merge-loop": [
    merging(lowest),
    [(symbols) => symbols, /Nothing was merged/],
    [merging(lowest, 1), /too early/],
    [merging(first), /order of their ranks/],
    [merging(lowest, 1, 1), /no longer spell/],
  ],
});

export const mutations = {
  bytes: [["bytesOf(character).length", "character.length"]],
  symbols: [["256 + invisible", "255 + invisible"]],
  "one-word": [["merges.at(-1)", "merges.at(-2)"]],
};
