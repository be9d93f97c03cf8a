const sum = (values) => values.reduce((total, value) => total + value, 0);

export function answers() {
  return {
    "slice-by-width": [
      (output, mask) => output.slice(mask.length),
      [(output, mask) => output.slice(sum(mask)), /mask's sum/],
      [(output) => output.slice(-2), /loses some|keeps some/],
      [(output, mask) => output.slice(0, mask.length), /row's start/],
    ],
    "padding-is-a-place": [
      (row, mask) => row.map((id, i) => mask[i] ? id : -100),
      [(row) => row.map((id) => id === 2 ? -100 : id), /real stop token/],
      [(row, mask) => row.filter((_, i) => mask[i]), /keeps its width/],
      [(row, mask) => row.map((id, i) => i < sum(mask) ? id : -100), /padding is trained/],
    ],
  };
}
