/** Text to which tokenizer.json and Python's `AutoTokenizer` give different IDs. */
import { compareReadings, describeDifferences, describeUnknown } from "../../tokens/readings.ts";
import type { Flaw } from "../rules.ts";
import type { Sample } from "../sample.ts";

export function checkReadings({ text, job: { tokenizer } }: Sample): Flaw[] {
  const { unknown } = tokenizer.readings;
  if (unknown) return [{ rule: "python-ids-unknown", message: describeUnknown(unknown) }];
  const places = compareReadings(tokenizer, text);
  if (places.length === 0) return [];
  return [{ rule: "python-ids-differ", message: describeDifferences(text, places), at: places[0] }];
}
