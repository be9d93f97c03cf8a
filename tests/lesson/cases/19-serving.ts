export function answers() {
  return {
    "find-the-parting": [
      (ours, theirs) => [...theirs, -1].findIndex((id, i) => id !== ours[i]),
      [(ours, theirs) => theirs.findIndex((id, i) => id !== ours[i]), /may end/],
      [(ours, theirs) => ours.findIndex((id, i) => id !== theirs[i]), /may end/],
      [(ours, theirs) => ours.filter((id, i) => id === theirs[i]).length, /later on/],
      [(ours, theirs) => Math.min(ours.length, theirs.length), /before either ends/],
    ],
    "round-as-the-server": [
      (value) => Number(value.toPrecision(6)),
      [(value) => Number(value.toFixed(6)), /six in all/],
      [(value) => Number(value.toFixed(4)), /depends on those before/],
      [(value) => Number(String(value).slice(0, 7)), /cuts digits off/],
    ],
  };
}

export const mutations = {
  guess: [["toPrecision(digits)", "toFixed(digits)"]],
  known: [['theirs.text + "\\n"', "theirs.text"]],
};
