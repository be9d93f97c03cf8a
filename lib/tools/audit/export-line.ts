/** A row's line in the training export. It is made on the thread that examines the row. */
import { IGNORED } from "../../steps/mask.ts";
import { cutPair, type SamplePair, SIDES } from "./pairs.ts";
import { countTrained, type Sample } from "./sample.ts";

/** One line of the export, with the number of its tokens and of the trained ones among them. */
export interface ExportedRow {
  line: string;
  tokens: number;
  trained: number;
}

/** A KTO row that is labelled false shows what not to say, so none of its tokens is ever trained. */
export function exportSample({ kept, ids, labels, conversation }: Sample): ExportedRow {
  const input_ids = ids.slice(kept.start, kept.end);
  const row = {
    input_ids,
    attention_mask: input_ids.map(() => 1),
    labels: conversation.label === false ? input_ids.map(() => IGNORED) : labels.slice(kept.start, kept.end),
  };
  return { line: `${JSON.stringify(row)}\n`, tokens: input_ids.length, trained: countTrained(row.labels) };
}

/** The prompt counts once for each side, because the model reads it with each. */
export function exportPair(pair: SamplePair): ExportedRow {
  const { max_length, tokenizer } = pair.chosen.job;
  const ids = max_length === null ? pair.ids : cutPair(pair.ids, max_length, tokenizer.truncation_side);
  const [chosenTrained, rejectedTrained] = SIDES.map((side) => {
    const { labels, kept } = pair[side];
    return countTrained(labels.slice(kept.start, kept.end));
  });
  return {
    line: `${JSON.stringify(ids)}\n`,
    tokens: 2 * ids.prompt_ids.length + ids.chosen_ids.length + ids.rejected_ids.length,
    trained: chosenTrained + rejectedTrained,
  };
}
