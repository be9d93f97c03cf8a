export function answers() {
  return {
    "cut-off-the-prompt": [
      (output, input_ids) => output.slice(input_ids.length),
      [(output, _, prompt) => output.slice(prompt.length), /more characters/],
      [(output, input_ids) => output.slice(0, input_ids.length), /That is the prompt/],
      [(output, input_ids) => output.filter((id) => !input_ids.includes(id)), /by position/],
      [(output) => output.slice(-2), /loses some/],
      [(output, input_ids) => output.slice(output.indexOf(input_ids.at(-1)) + 1), /keeps some/],
      [
        (output, input_ids) => output.slice(output.lastIndexOf(input_ids.at(-1)) + 1),
        /loses some|Nothing is left/,
      ],
    ],
    "spend-the-budget": [
      (prompt, most) => most - prompt,
      [(_, most) => most, /max_new_tokens/],
      [(prompt, most) => most - prompt - 1, /stop token/],
      [(prompt, most) => most + prompt, /together/],
    ],
  };
}

/** For each cell that holds a claim, replacements that must make a claim fail. */
export const mutations = {
  "code-7": [["slice(width)", "slice(width + 1)"]],
  stop: [["max_new_tokens: 24", "max_new_tokens: 4"]],
  budgets: [["max_length: width + 2", "max_length: width + 1"]],
  temperature: [["temperature: 5", "temperature: 5, do_sample: true, seed: 1"]],
  scores: [["max_new_tokens: 24", "max_new_tokens: 2"]],
};
