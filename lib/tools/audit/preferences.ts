/** What only a whole set of preferences shows: that the longer side wins, or that one label is missing. */
import type { Place } from "./finding.ts";
import { diagnose, type RowDiagnostic } from "./rules.ts";

/** What one row adds: the lengths of a pair's replies, or a KTO row's label. */
export type Preference = { chosen: number; rejected: number } | boolean;

export interface Preferences {
  pairs: number;
  chosen_longer: number;
  rejected_longer: number;
  /** The KTO rows labelled true, and false. */
  desirable: number;
  undesirable: number;
}

/** One side counts as the longer if it is so in this share of the pairs, and this far beyond chance. */
const BIASED_SHARE = 2 / 3;
const BIASED_STANDARD_DEVIATIONS = 3;

/** Counts pairs and labels. The first row of each kind is kept, so that a finding can point at it. */
export class PreferenceTally {
  readonly counts: Preferences = {
    pairs: 0,
    chosen_longer: 0,
    rejected_longer: 0,
    desirable: 0,
    undesirable: 0,
  };
  readonly #first: Partial<Record<keyof Preferences, Place>> = {};

  #count(kind: keyof Preferences, place: Place): void {
    this.counts[kind]++;
    this.#first[kind] ??= place;
  }

  add(preference: Preference, place: Place): void {
    if (typeof preference === "boolean") return this.#count(preference ? "desirable" : "undesirable", place);
    const { chosen, rejected } = preference;
    this.#count("pairs", place);
    if (chosen !== rejected) this.#count(chosen > rejected ? "chosen_longer" : "rejected_longer", place);
  }

  /** For the report, which has them only if the set has any. */
  get reported(): Preferences | undefined {
    return Object.values(this.counts).some(Boolean) ? this.counts : undefined;
  }

  diagnostics(): [RowDiagnostic, Place][] {
    const { pairs, chosen_longer, rejected_longer, desirable, undesirable } = this.counts;
    const found: [RowDiagnostic, Place][] = [];
    const side = chosen_longer > rejected_longer ? "chosen" : "rejected";
    const longer = Math.max(chosen_longer, rejected_longer);
    const deviations = Math.abs(chosen_longer - rejected_longer) / Math.sqrt(chosen_longer + rejected_longer);
    if (longer >= BIASED_SHARE * pairs && deviations >= BIASED_STANDARD_DEVIATIONS) {
      const message = `${side} is the longer side in ${longer} of ${pairs} pairs. This is the first.`;
      found.push([diagnose("length-bias", message), this.#first[`${side}_longer`]!]);
    }
    if (undesirable > 1 && !desirable) {
      const message = `All ${undesirable} labelled rows are labelled false. This is the first.`;
      found.push([diagnose("one-label", message), this.#first.undesirable!]);
    }
    return found;
  }
}
