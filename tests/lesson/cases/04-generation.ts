export function answers() {
  return {
    "cut-off-the-prompt": [
      (output, input_ids) => output.slice(input_ids.length),
      [(output, _, prompt) => output.slice(prompt.length), /more characters/],
      [(output, input_ids) => output.slice(0, input_ids.length), /That is the prompt/],
      [(output, input_ids) => output.filter((id) => !input_ids.includes(id)), /by position/],
      [(output) => output.slice(-2), /loses some/],
    ],
    "spend-the-budget": [
      (prompt, most) => most - prompt,
      [(_, most) => most, /max_new_tokens/],
      [(prompt, most) => most - prompt - 1, /stop token/],
      [(prompt, most) => most + prompt, /together/],
    ],
  };
}
