const byHand = (role, end) => (rules, question) =>
  `<|im_start|>system\n${rules}<|im_end|>\n<|im_start|>${role}\n${question}<|im_end|>\n<|im_start|>assistant${end}`;

export function answers() {
  return {
    "read-a-loss": [
      (loss) => Math.exp(-loss),
      [(loss) => Math.exp(loss), /minus sign/],
      [(loss) => 10 ** -loss, /natural/],
      [() => 0.1, /has a loss of/],
    ],
    "mend-the-prompt": [
      byHand("user", "\n"),
      [byHand("human", "\n"), /no role called/],
      [byHand("user", ""), /lacks its newline/],
      [byHand("user", ": "), /comes ": "/],
    ],
  };
}

export const mutations = {
  loss: [["Math.log(1 / p)", "Math.log2(1 / p)"]],
  padding: [["const [short, long]", "const [long, short]"]],
};
