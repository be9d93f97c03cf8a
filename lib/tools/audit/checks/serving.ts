/** A reply should be trained after the very tokens that will stand before it when the model is served. */
import { isContent } from "../../../core/format/prompt.ts";
import { quote } from "../../../core/host/options.ts";
import { sharedLength } from "../../../core/host/shared-length.ts";
import { render, TemplateError } from "../../../core/jinja/render.ts";
import { segment } from "../../../core/tokenizer/segment.ts";
import { diagnose, type RowDiagnostic } from "../rules.ts";
import { rangeOf, type Sample, tokenAt } from "../sample.ts";

/** The prompt of the row's first `count` messages, if the template takes them. */
function renderFirst(
  { prompt, job }: Sample,
  count: number,
  add_generation_prompt: boolean,
): string | undefined {
  const variables = { ...prompt.variables, messages: prompt.messages.slice(0, count), add_generation_prompt };
  try {
    return render(prompt.template, variables, { now: job.options.now }).text;
  } catch (error) {
    if (!(error instanceof TemplateError)) throw error;
  }
}

/** The first position at which two texts differ, and an excerpt of each from there. */
function firstDifference(served: string, trained: string): [at: number, served: string, trained: string] {
  const at = sharedLength(served, trained);
  const wordStart = /[^\s>]*$/.exec(served.slice(Math.max(0, at - 20), at))![0];
  const excerpt = (text: string) => {
    const rest = text.slice(at - wordStart.length);
    return quote(rest.length > 28 ? `${rest.slice(0, 27).toWellFormed()}…` : rest);
  };
  return [at, excerpt(served), excerpt(trained)];
}

/** The last reply is the one compared: its serving prompt holds all the earlier turns. */
export function checkServing(sample: Sample): RowDiagnostic[] {
  const { text, job: { tokenizer } } = sample;
  const index = sample.replies.at(-1)?.message ?? 0;
  const served = index > 0 && sample.messages[index - 1].role !== "assistant" &&
    renderFirst(sample, index, true);
  if (!served) return [];
  if (text.slice(0, served.length) !== served) {
    const [at, theirs, ours] = firstDifference(served, text);
    // After the last content, the difference is the template's own, and every row has it.
    const isOpening = !sample.prompt.origins.some((origin) =>
      origin.end > at && isContent(origin) && origin.message < index
    );
    return [
      diagnose(
        isOpening ? "generation-prompt-mismatch" : "serving-mismatch",
        `Before messages[${index}], the serving prompt has ${theirs}, where training has ${ours}.`,
        { start: at, end: at + 1 },
      ),
    ];
  }

  // A header that ends in a space is meant to share a token with the reply, so no row is at fault for that.
  const token = tokenAt(sample, served.length);
  const at = rangeOf(sample, token);
  if (at.start >= served.length) return [];
  const own = segment(tokenizer, text.slice(at.start, served.length)).ids.join(", ");
  const isSpaceOfRow = /\s/.test(text[served.length]) &&
    sample.prompt.origins.some((origin) =>
      isContent(origin) && origin.start <= served.length && origin.end > served.length
    );
  return [
    diagnose(
      isSpaceOfRow ? "serving-mismatch" : "generation-prompt-mismatch",
      `The start of messages[${index}] merges with its header into the token ${
        quote(text.slice(at.start, at.end))
      } (${sample.ids[token]}), where the serving prompt ends with ${own}.`,
      at,
    ),
  ];
}

/** Some templates write a reply in one way while it is the last, and in another once other turns follow it. */
export function checkHistory(sample: Sample): RowDiagnostic[] {
  const { replies, messages, text } = sample;
  const earlier = replies.find(({ message }) => messages[message + 1]?.role === "user");
  const alone = earlier && renderFirst(sample, earlier.message + 1, false);
  if (!alone) return [];
  const end = Math.min(alone.length, earlier.stop);
  if (text.slice(0, end) === alone.slice(0, end)) return [];
  const [at, last, later] = firstDifference(alone, text);
  const message =
    `The template writes messages[${earlier.message}] with ${last} while it is the last reply, but ` +
    `with ${later} in the whole row, and that form is trained.`;
  return [diagnose("history-rewritten", message, { start: at, end: at + 1 })];
}
