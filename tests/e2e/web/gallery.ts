// Every view, on the lessons' kind of input and on input that is hard to lay out.
import * as tw from "../../../lib/mod.ts";
import { assistant, qwen, user } from "../../support/chat.ts";

const SAMPLES = ["Hi", "Is there a boat to Mull today?", "你好，世界！", "Row 🚣", "Yes,\nat nine."];
const LONG = [
  "潮水涨了又退，渡船在黎明之前离开港口，驶向远方的岛屿。".repeat(8),
  "🚣‍♀️👩‍👩‍👧🇫🇷❤️🌊".repeat(12),
  "one\n\n\ntwo\r\n\tthree\n".repeat(14),
  "渡船🚢\n\u200b".repeat(25),
  `https://example.org/${"W".repeat(200)}${" ".repeat(120)}`,
];

function viewsOf(texts) {
  const messages = texts.map((text, i) => i % 2 ? assistant(text) : user(text));
  const flagged = messages.map((message, i) => i === 1 ? { ...message, weight: 0 } : message);
  const prompt = tw.render(qwen, flagged);
  const masked = tw.mask(tw.encode(qwen, prompt), prompt);
  const rows = texts.map((text) => {
    const prompt = tw.render(qwen, [user(text), assistant("Aye")]);
    return tw.mask(tw.encode(qwen, prompt), prompt);
  });
  const ids = tw.encode(qwen, texts.join("")).input_ids;
  const byText = (make) => Object.fromEntries(texts.map((text, i) => [text, make(i)]));
  const counts = texts.map((text, i) => ({ text, tokens: 24051.5 / (i + 1) ** 3, odd: i % 2 === 1 }));
  const steps = ids.slice(0, 6).map((id, step) => {
    const candidates = ids.slice(step, step + 5).map((id, rank) => ({ id, probability: 0.8 / 4 ** rank }));
    return { step, row: 0, id, probability: 0.8, candidates, ms: 20 + step, stop: null };
  });
  const scores = new Float32Array(qwen.vocab_size).fill(-30);
  ids.slice(0, 12).forEach((id, i) => scores[id] = -i / 2);
  return {
    table: tw.table(counts),
    plain: tw.tokenStrip(qwen, texts.join("")),
    prompt: tw.tokenStrip(prompt),
    masked: tw.tokenStrip(qwen, masked, prompt),
    batch: tw.batchMap(qwen, tw.pad(rows, { pad_token_id: qwen.pad_token_id, padding_side: "left" })),
    truncation: tw.truncationMap(qwen, ids, { "on the right": ids.slice(0, 12), [texts[0]]: ids.slice(-12) }),
    fit: tw.fitView(messages, tw.fit(qwen, messages, { max_length: masked.input_ids.length - 15 })),
    diff: tw.diffView(tw.diff(tw.trace(qwen, messages.slice(0, 2)), tw.trace(qwen, messages.slice(0, 3)))),
    bars: tw.barChart(counts, { title: texts[0], label: "text", value: "tokens", color: "odd" }),
    chart: tw.chart(tw.table(counts), {
      title: texts[1],
      mark: "point",
      encoding: {
        x: { field: "tokens", type: "quantitative", axis: { labelFontSize: 6 } },
        y: { field: "text" },
      },
    }),
    candidates: tw.candidatesChart(qwen, steps),
    sampling: tw.samplingChart(qwen, scores, byText((i) => ({ top_k: 1 + 2 * i }))),
    time: tw.timeChart(byText((i) => steps.map((step) => ({ ...step, ms: step.ms * (i + 1) })))),
    loss: tw.lossChart(qwen, ids.slice(0, 14), byText((i) => ids.map((_, at) => (at * i) % 7 / 1.3))),
  };
}

/** Pairs of a name and its HTML. */
export async function gallery() {
  const drawn = [];
  for (const [input, texts] of Object.entries({ sample: SAMPLES, long: LONG })) {
    for (const [name, view] of Object.entries(viewsOf(texts))) {
      drawn.push([`${input} ${name}`, (await view[Symbol.for("Jupyter.display")]())["text/html"]]);
    }
  }
  return drawn;
}
