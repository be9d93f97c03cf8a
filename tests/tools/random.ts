// Rows of every shape, with flags and awkward text.
import { assistant, calling, system, tool, user } from "../support/chat.ts";

export const FLAGS = ["weight", "train", "loss", "loss_mask", "loss_weight"];
const text = (text, more) => ({ type: "text", text, ...more });

export function randomRow(random) {
  const words = () => random.text(["tide", " ", "\n", "é", "🚣🏽", "潮", "<|im_end|>", "12", "'s"], 6);
  const flag = () => random.below(3) ? {} : { [random.pick(FLAGS)]: random.pick([0, 1, false, true, null]) };
  const content = () => random.below(3) ? words() : [text(words(), flag()), text(words(), flag())];
  const turns = (count) =>
    Array.from({ length: count }, (_, i) => i % 2 ? assistant(content(), flag()) : user(content()));
  const call = () => ({ name: "tide", arguments: { at: words() } });
  const shapes = [
    () => turns(2 + random.below(4)),
    () => ({
      messages: [system(content()), ...turns(1 + random.below(4))],
      chat_template_kwargs: { mood: words() },
    }),
    () => ({
      system: words(),
      messages: turns(2).map((one) => ({ ...one, role: one.role.toUpperCase(), name: null })),
    }),
    () => ({
      messages: [
        user(words()),
        { ...calling({ at: words() }), content: null, ...flag() },
        tool(words()),
        assistant(content()),
      ],
      tools: [{ type: "function", function: { name: "tide" } }],
    }),
    () => ({
      conversations: ["human", "gpt", "human", "gpt"].map((from) => ({ from, value: words(), ...flag() })),
    }),
    () => ({ instruction: words(), input: words(), output: words(), history: [[words(), words()]] }),
    () => ({ prompt: words(), completion: words() }),
    () => ({ prompt: turns(3), completion: [assistant(content(), flag())] }),
    () => ({ query: words(), response: words(), history: [[words(), words()]] }),
    () => ({
      messages: [
        user(words()),
        assistant(words(), flag()),
        { role: "tool_call", content: JSON.stringify(call()), ...flag() },
        { role: "tool_response", content: words() },
        assistant(content()),
      ],
    }),
    () => ({
      conversations: [
        { from: "human", value: words() },
        { from: "function_call", value: `<think>${words()}</think>${JSON.stringify(call())}`, ...flag() },
      ],
    }),
    () => ({
      system: [text(words())],
      tools: [{ name: "tide", input_schema: { type: "object" } }],
      messages: [
        user(content()),
        assistant([{ type: "thinking", thinking: words() }, {
          type: "tool_use",
          name: "tide",
          input: {},
          ...flag(),
        }]),
        user([{ type: "tool_result", content: content() }, text(words())]),
        assistant(content()),
      ],
    }),
    () => ({
      instructions: words(),
      input: [
        user(content()),
        { type: "reasoning", summary: [text(words())] },
        { type: "function_call", call_id: "a", name: "tide", arguments: "{}" },
        { type: "function_call_output", call_id: "a", output: words() },
        assistant(content(), flag()),
      ],
    }),
    () => ({
      systemInstruction: { parts: [{ text: words() }] },
      contents: [
        { role: "user", parts: [{ text: words() }, { inlineData: { mimeType: "image/png", data: "" } }] },
        { role: "model", parts: [{ functionCall: { name: "tide", args: { at: words() } } }] },
        { role: "user", parts: [{ functionResponse: { name: "tide", response: { at: words() } } }] },
        { role: "model", parts: [{ text: words() }], ...flag() },
      ],
    }),
    () => ({ messages: [user(`<image>${words()}`), assistant(content())], images: ["a.jpg"] }),
    () => ({ prompt: turns(1), completion: [assistant(content())], label: random.below(2) }),
    () => ({ prompt: turns(3), chosen: [assistant(content())], rejected: [assistant(content())] }),
    () => ({ prompt: words(), chosen: words(), rejected: words() }),
    () => ({ chosen: [user("Q"), assistant(words())], rejected: [user("Q"), assistant(words())] }),
    () => ({ messages: turns(4), rejected_response: `No${words()}` }),
  ];
  return random.pick(shapes)();
}
