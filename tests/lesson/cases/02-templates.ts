import { render } from "../../../lib/mod.ts";

const OPEN = { add_generation_prompt: true };
const CONTINUE = { continue_final_message: true };

/** For each exercise a right answer, and then wrong rules, each with what the learner should be told. */
export function answers(tokenizer) {
  const text = (options) => (messages) => render(tokenizer, messages, options).text;
  return {
    "open-the-reply": [
      text(OPEN),
      [text({}), /assistant's turn/],
      [text(CONTINUE), /still open/],
      [(messages) => `${text(OPEN)(messages)}Sure`, /follows the header/],
      [(messages) => text(OPEN)(messages.slice(-1)), /not in the prompt/],
      [(messages) => text(OPEN)(messages.filter(({ role }) => role !== "system")), /not in the prompt/],
    ],
    "keep-the-prefill-open": [
      text(CONTINUE),
      [text({}), /has closed the prefill/],
      [text(OPEN), /second reply/],
      [(messages) => text(OPEN)(messages.slice(0, -1)), /not in the prompt/],
      [(messages) => text(CONTINUE)(messages.slice(-2)), /is expected/],
    ],
  };
}

/** For each cell that holds a claim, replacements that must make a claim fail. */
export const mutations = {
  prompt: [["add_generation_prompt: true", "add_generation_prompt: false"]],
  switches: [["measure(header, thinking)", "measure(thinking, header)"], [
    "input_ids.length",
    "input_ids.length + 1",
  ]],
  prefill: [["continue_final_message: true, enable", "continue_final_message: false, enable"]],
  choice: [["begun, nextTurn(begun)", "begun, nextTurn(messages)"]],
  rest: [["add_generation_prompt: true", "add_generation_prompt: false"], ['"scratchpad" }', "true }"]],
};
