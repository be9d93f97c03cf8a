/** The training export: each row's token IDs as one line of JSON, for the rows that are fit to train on. */
import { type RawRow, storedRow } from "../read/raw-rows.ts";
import { RowFilter, type RowSelection } from "./drop.ts";
import type { Examined } from "./examine.ts";
import type { Finding, Place } from "./finding.ts";
import type { AuditReport } from "./report.ts";
import { diagnose } from "./rules.ts";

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
