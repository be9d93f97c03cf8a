/** The rows whose tokens the HTML page shows. They are copied as they pass, since a stream cannot be read again. */
import { examine, type Examined } from "./examine.ts";
import type { RawRow } from "../read/raw-rows.ts";
import type { Place } from "./finding.ts";
import { badnessOf, keyOf } from "./ranking.ts";
import type { RowDiagnostic } from "./rules.ts";
import type { Job } from "./sample.ts";

/** A row with all of its tokens, and all that was found in it. */
export interface OpenedRow extends Place {
  diagnostics: RowDiagnostic[];
  /** Empty if the row could not be encoded. */
  sides: NonNullable<Examined["sides"]>;
  /** The row as it is stored. */
  text: string;
}

/** Only the whole file shows that a row is a duplicate, so this diagnostic has to be kept from the audit. */
export const duplicateIn = ({ diagnostics }: Examined): RowDiagnostic | undefined =>
  diagnostics.find(({ data }) => data?.duplicate_of);

/** Examines one row again, this time for all of its tokens. */
export function openRow(job: Job, raw: RawRow, place: Place, duplicate?: RowDiagnostic): OpenedRow {
  const [{ diagnostics, sides = [] }] = examine(job, {
    first: place.row,
    rows: [raw],
    counted: [],
    whole: true,
  });
  if (duplicate) diagnostics.push(duplicate);
  const text = raw.bytes ? new TextDecoder().decode(raw.bytes) : raw.problem?.data ?? "";
  return { ...place, diagnostics, sides, text };
}

interface Kept {
  place: Place;
  raw: RawRow;
  duplicate?: RowDiagnostic;
  badness: number;
}

/** A row's tokens take several times its bytes, so one list of this size can fill a page. */
const MOST_BYTES = 2 ** 21;
/** What a row takes besides its text. It keeps a file of empty rows within the limit too. */
const ROW_BYTES = 100;
const FIRST_ROWS = 3;
const CLEAN = "badness 0";

export class ListedRows {
  /** One list for each rule, and one for each degree of badness, so that the worst row is kept wherever it lies. */
  readonly #lists = new Map<string, { rows: Kept[]; bytes: number }>();

  /** `byTemplate` says that a fault of the template touches the row, which is a reason to list it too. */
  add({ bytes, ...raw }: RawRow, place: Place, examined: Examined, byTemplate: boolean): void {
    const badness = badnessOf(examined.diagnostics);
    const rules = examined.diagnostics.map(({ rule }) => rule);
    const size = ROW_BYTES + (bytes?.length ?? raw.problem?.data?.length ?? 0);
    let kept: Kept | undefined;
    for (const name of [...rules, ...byTemplate ? ["template"] : [], `badness ${badness}`]) {
      const list = this.#lists.get(name) ?? { rows: [], bytes: 0 };
      if (list.bytes + size > MOST_BYTES) continue;
      // A copy, because the row's bytes are a view of a whole chunk.
      kept ??= {
        place,
        raw: { ...raw, bytes: bytes && new Uint8Array(bytes) },
        duplicate: duplicateIn(examined),
        badness,
      };
      list.rows.push(kept);
      list.bytes += size;
      this.#lists.set(name, list);
    }
  }

  /** Each list's first three rows, and then the others, both worst first. A duplicate brings the row that it repeats. */
  #inOrder(): Set<Kept> {
    const turns = [...this.#lists].flatMap(([name, { rows }]) =>
      rows.map((kept, turn) => ({ kept, turn, isFirst: turn < FIRST_ROWS && name !== CLEAN }))
    );
    turns.sort((a, b) =>
      Number(b.isFirst) - Number(a.isFirst) || b.kept.badness - a.kept.badness || a.turn - b.turn
    );
    const byPlace = new Map(turns.map(({ kept }) => [keyOf(kept.place), kept]));
    return new Set(turns.flatMap(({ kept }) => {
      const repeated = kept.duplicate && byPlace.get(keyOf(kept.duplicate.data!.duplicate_of!));
      return repeated ? [kept, repeated] : [kept];
    }));
  }

  /** A row is examined again only when it is asked for. */
  *open(job: Job): Generator<OpenedRow> {
    for (const { raw, place, duplicate } of this.#inOrder()) yield openRow(job, raw, place, duplicate);
  }
}
