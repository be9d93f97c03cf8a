const sum = (values) => values.reduce((total, value) => total + value, 0);

/** Finds padding by its ID, with care: a run of 2s at the start, or at the end after one stop token. */
function labelsByRuns(row) {
  const [first, last] = [row.findIndex((id) => id !== 2), row.findLastIndex((id) => id !== 2)];
  return row.map((id, i) => i < first || i > last + 1 ? -100 : id);
}

export function answers() {
  return {
    "slice-by-width": [
      (output, mask) => output.slice(mask.length),
      [(output, mask) => output.slice(sum(mask)), /mask's sum/],
      [(output) => output.slice(-2), /loses some|keeps some/],
      [(output, mask) => output.slice(0, mask.length), /row's start/],
      [(output, mask) => output.filter((id) => id !== 2).slice(sum(mask)), /loses some/],
      [(output, mask) => output.slice(output.findIndex((id) => id !== 2) + sum(mask)), /loses some/],
    ],
    "padding-is-a-place": [
      (row, mask) => row.map((id, i) => mask[i] ? id : -100),
      [(row) => row.map((id) => id === 2 ? -100 : id), /real stop token/],
      [(row, mask) => row.filter((_, i) => mask[i]), /keeps its width/],
      [(row, mask) => row.map((id, i) => i < sum(mask) ? id : -100), /padding is trained/],
      [labelsByRuns, /real stop token|padding is trained/],
    ],
  };
}

/** For each cell that holds a claim, replacements that must make a claim fail. */
export const mutations = {
  lengths: [["add_generation_prompt: true", "add_generation_prompt: false"]],
  ragged: [['return_tensors: "pt"', 'return_tensors: "pt", padding: true']],
  right: [['padding_side: "right"', 'padding_side: "left"']],
  left: [['padding_side: "left"', 'padding_side: "right"']],
  option: [['padding_side: "left"', 'padding_side: "right"']],
  widths: [["of: 8", "of: 5"], ["true, max_length: 10", '"max_length", max_length: 10'], [
    "max_length: 3",
    "max_length: 3, truncation: true",
  ]],
};
