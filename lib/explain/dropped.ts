/** `core/format/dropped.ts` with the field names of `findIgnored`. */
import { droppedInput as findDropped } from "../core/format/dropped.ts";
import type { Rendering } from "../core/format/prompt.ts";
import { type Ignored, toIgnored } from "../core/format/misplaced.ts";

export { lookupsOf } from "../core/format/dropped.ts";

export function droppedInput(prompt: Rendering, lookups?: Set<string>): Ignored[] {
  return findDropped(prompt, lookups).map(toIgnored);
}
