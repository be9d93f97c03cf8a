/** The rows whose tokens the HTML page shows. They are copied as they pass, since a stream cannot be read again. */
import { examine, type Examined } from "./examine.ts";
import type { RawRow } from "../read/raw-rows.ts";
import type { Place } from "./finding.ts";
import { SEVERITIES } from "../../core/host/diagnostic.ts";
import { type RuleName, RULES } from "./rules.ts";
import type { Job } from "./sample.ts";

/** A row with all of its tokens, and all that was found in it alone. */
export interface OpenedRow extends Place {
  diagnostics: Examined["diagnostics"];
  sides: NonNullable<Examined["sides"]>;
}

interface Kept {
  place: Place;
  raw: RawRow;
}

/** A row's tokens take several times its bytes, so this much for one rule can fill a page. */
const MOST_BYTES = 2 ** 20;
const FIRST_ROWS = 3;

export class ListedRows {
  readonly #byRule = new Map<RuleName | "template", { rows: Kept[]; bytes: number }>();

  /** `byTemplate` says that a fault of the template touches the row, which is a reason to list it too. */
  add(
    { bytes, ...raw }: RawRow,
    place: Place,
    { diagnostics, measures }: Examined,
    byTemplate: boolean,
  ): void {
    if (!bytes || !measures) return;
    let kept: Kept | undefined;
    for (const rule of [...diagnostics.map(({ rule }) => rule), ...byTemplate ? ["template" as const] : []]) {
      const list = this.#byRule.get(rule) ?? { rows: [], bytes: 0 };
      if (list.bytes + bytes.length > MOST_BYTES) continue;
      // A copy, because the row's bytes are a view of a whole chunk.
      kept ??= { place, raw: { ...raw, bytes: new Uint8Array(bytes) } as RawRow };
      list.rows.push(kept);
      list.bytes += bytes.length;
      this.#byRule.set(rule, list);
    }
  }

  /** Each rule's first three rows, then the others by severity, with the rules of one severity taking turns. */
  #inOrder(): Set<Kept> {
    const ranked = [...this.#byRule].flatMap(([rule, { rows }]) => {
      const rank = SEVERITIES.indexOf(rule === "template" ? "note" : RULES[rule].severity);
      return rows.map((kept, turn) => ({
        kept,
        turn,
        tier: turn < FIRST_ROWS ? rank : SEVERITIES.length + rank,
      }));
    });
    return new Set(ranked.sort((a, b) => a.tier - b.tier || a.turn - b.turn).map(({ kept }) => kept));
  }

  /** A row is examined again only when it is asked for. */
  *open(job: Job): Generator<OpenedRow> {
    for (const { place, raw } of this.#inOrder()) {
      const [{ diagnostics, sides = [] }] = examine(job, {
        first: place.row,
        rows: [raw],
        counted: [],
        whole: true,
      });
      yield { ...place, diagnostics, sides };
    }
  }
}
