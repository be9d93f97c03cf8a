/** The training export: each row's token IDs as one line of JSON, for the rows that are fit to train on. */
import { IGNORED } from "../../steps/mask.ts";
import { type RawRow, storedRow } from "../read/raw-rows.ts";
import { RowFilter, type RowSelection } from "./drop.ts";
import type { Examined } from "./examine.ts";
import { cutPair, type SamplePair, SIDES } from "./pairs.ts";
import type { AuditReport, Finding, Place } from "./report.ts";
import { diagnose } from "./rules.ts";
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

/** Where the export's two files go, and which rules decide between them. */
export interface ExportTarget extends RowSelection {
  write(lines: string): void;
  writeDropped(lines: string): void;
}

/** Besides the rows with errors: examples of what not to say, and rows whose images or sounds have no IDs here. */
const NOT_EXPORTED = ["rejected-example", "media-not-audited"] as const;

/** Sorts the rows into the export and the file of dropped rows, and counts what the export holds. */
export class ExportWriter {
  readonly #target: ExportTarget;
  readonly #filter: RowFilter;
  readonly #totals = { kept_tokens: 0, kept_trained_tokens: 0 };
  #holdsPairs: boolean | undefined;
  #written = "";
  #dropped = "";

  constructor(target: ExportTarget) {
    this.#target = target;
    this.#filter = new RowFilter(target, NOT_EXPORTED);
  }

  /** `ofTemplate` are the faults of the template that touch the row. An error among them spoils its IDs too. */
  add(raw: RawRow, place: Place, { diagnostics, exported, measures }: Examined, ofTemplate: Finding[]): void {
    if (!exported) {
      // A row that could not be encoded has no IDs to write, whatever is kept.
      this.#dropped += this.#filter.drop(place, diagnostics[0], storedRow(raw));
      return;
    }
    const templateErrors = ofTemplate.filter(({ severity }) => severity === "error")
      .map(({ message }) => diagnose("template-error", message));
    const dropped = this.#filter.check(place, [...diagnostics, ...templateErrors], () => storedRow(raw));
    if (dropped) {
      this.#dropped += dropped;
      return;
    }
    this.#checkOneKind(place, Boolean(measures?.rejected));
    this.#written += exported.line;
    this.#totals.kept_tokens += exported.tokens;
    this.#totals.kept_trained_tokens += exported.trained;
  }

  /** A pair's line has other columns than a conversation's, and no trainer loads a file that has both. */
  #checkOneKind({ file, row }: Place, isPair: boolean): void {
    this.#holdsPairs ??= isPair;
    if (isPair === this.#holdsPairs) return;
    const [found, earlier] = isPair
      ? ["a preference pair", "conversations"]
      : ["a conversation", "preference pairs"];
    throw new Error(
      `${file}, row ${row} is ${found}, and the rows before it are ${earlier}. ` +
        "No trainer reads both from one export. Put each kind in a file of its own.",
    );
  }

  /** Writes the rows that were added since the last call. */
  flush(): void {
    this.#target.write(this.#written);
    this.#target.writeDropped(this.#dropped);
    this.#written = this.#dropped = "";
  }

  /** The report's fields that describe the export. */
  report(): Pick<AuditReport, "kept_tokens" | "kept_trained_tokens" | "export"> {
    return { ...this.#totals, export: this.#filter.counts };
  }
}
