/** Text to which tokenizer.json and Python's `AutoTokenizer` give different IDs. */
import { NO_TEMPLATE } from "../../../core/format/no-template.ts";
import {
  compareReadings,
  describeDifferences,
  describeUnknown,
  variantsDiffer,
} from "../../../core/tokenizer/variants.ts";
import type { Flaw } from "../rules.ts";
import type { RowContext, Sample } from "../sample.ts";

export function checkReadings(
  { text, ids, typed, prompt, job }: Sample,
  { onlyCounted }: RowContext,
): Flaw[] {
  const { tokenizer } = job;
  const { unknown } = tokenizer.variants;
  if (unknown) return [{ rule: "python-ids-unknown", message: describeUnknown(unknown) }];
  const isPlain = !(job.sanitize && typed.length) && prompt.template !== NO_TEMPLATE;
  if (!variantsDiffer(tokenizer, text, isPlain ? ids : undefined)) return [];
  if (onlyCounted.has("python-ids-differ")) return [{ rule: "python-ids-differ", message: "" }];
  const places = compareReadings(tokenizer, text);
  return [{ rule: "python-ids-differ", message: describeDifferences(text, places), at: places[0] }];
}
