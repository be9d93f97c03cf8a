/** Text to which tokenizer.json and Python's `AutoTokenizer` give different IDs. */
import {
  compareReadings,
  describeDifferences,
  describeUnknown,
  variantsDiffer,
} from "../../../core/tokenizer/variants.ts";
import { diagnose, type RowDiagnostic } from "../rules.ts";
import type { RowContext, Sample } from "../sample.ts";

export function checkVariants(
  { text, ids, typed, job }: Sample,
  { onlyCounted }: RowContext,
): RowDiagnostic[] {
  const { tokenizer } = job;
  const { unknown } = tokenizer.variants;
  if (unknown) return [diagnose("python-ids-unknown", describeUnknown(unknown))];
  const areIdsOfText = !(job.sanitize && typed.length) && !job.joinsText;
  if (!variantsDiffer(tokenizer, text, areIdsOfText ? ids : undefined)) return [];
  if (onlyCounted.has("python-ids-differ")) return [diagnose("python-ids-differ", "")];
  const places = compareReadings(tokenizer, text);
  return [diagnose("python-ids-differ", describeDifferences(text, places), places[0])];
}
