// Compares the inferred mask with the hand-placed tags of TRL's training templates.
import { findMask, isTrained } from "../../lib/chat/mask.ts";
import { renderPrompt } from "../../lib/chat/prompt.ts";
import { conversations, templateNames, templateText } from "./corpus.ts";
import { sharedJson } from "./inputs.ts";

/** A `with` block has the same scope and whitespace rules as the tags, and marks nothing. */
export const withoutTags = (source) =>
  source.replace(/(\{%[-+]?\s*(?:end)?)generation(\s*[-+]?%\})/g, "$1with$2");

export function* comparisons(tokenizer) {
  for (const name of templateNames().filter((name) => name.endsWith("_training"))) {
    const expected = sharedJson("templates/expected", `${name}.json`);
    for (const { name: conversation, messages, options } of conversations()) {
      const { text, generation_spans } = expected[conversation];
      if (!generation_spans) continue;
      const prompt = renderPrompt(tokenizer, messages, {
        ...options,
        chat_template: withoutTags(templateText(name)),
      });
      const index = (points) => [...text].slice(0, points).join("").length;
      const paint = (ranges) => {
        const painted = new Array(text.length).fill(false);
        for (const [start, end] of ranges) painted.fill(true, start, end);
        return painted;
      };
      const { regions, doubts } = findMask(prompt);
      yield {
        label: `${name}, ${conversation}`,
        text,
        prompt,
        doubts,
        theirs: paint(generation_spans.map((span) => span.map(index))),
        ours: paint(regions.filter(({ reason }) => isTrained(reason)).map(({ start, end }) => [start, end])),
      };
    }
  }
}
