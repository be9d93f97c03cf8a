/** The rows that a page can open. Their bytes are kept as they pass, since a stream cannot be read again. */
import { examine, type Examined } from "./examine.ts";
import type { RawRow } from "../read/raw-rows.ts";
import type { Finding, Place } from "./report.ts";
import { SEVERITIES } from "../../core/host/diagnostic.ts";
import { type RuleName, RULES } from "./rules.ts";
import type { Job } from "./sample.ts";

/** A row with all of its tokens, and all that was found in it alone. */
export interface OpenedRow extends Place {
  findings: Pick<Finding, "rule" | "severity" | "message">[];
  sides: NonNullable<Examined["sides"]>;
}

interface Kept {
  place: Place;
  raw: RawRow;
}

/** A row's tokens take several times its bytes, so this much for one rule can fill a page. */
const MOST_BYTES = 2 ** 20;

export class ListedRows {
  readonly #byRule = new Map<RuleName | "template", { rows: Kept[]; bytes: number }>();

  /** `byTemplate`: a fault of the template lists the row too. */
  add({ bytes, ...raw }: RawRow, place: Place, { flaws, measures }: Examined, byTemplate: boolean): void {
    if (!bytes || !measures) return;
    let kept: Kept | undefined;
    for (const rule of [...flaws.map(({ rule }) => rule), ...byTemplate ? ["template" as const] : []]) {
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
      const gravity = SEVERITIES.indexOf(rule === "template" ? "note" : RULES[rule].severity);
      return rows.map((kept, turn) => ({ kept, turn, tier: turn < 3 ? gravity : 3 + gravity }));
    });
    return new Set(ranked.sort((a, b) => a.tier - b.tier || a.turn - b.turn).map(({ kept }) => kept));
  }

  /** A row is examined again only when it is asked for. */
  *open(job: Job): Generator<OpenedRow> {
    for (const { place, raw } of this.#inOrder()) {
      const [{ flaws, sides = [] }] = examine(job, {
        first: place.row,
        rows: [raw],
        counted: [],
        whole: true,
      });
      const findings = flaws.map(({ rule, message }) => ({ rule, severity: RULES[rule].severity, message }));
      yield { ...place, findings, sides };
    }
  }
}
