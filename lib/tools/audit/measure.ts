/** The numbers that one usable row adds to the report. */
import { isContent } from "../../core/format/prompt.ts";
import { sha256 } from "../../core/hub/hash.ts";
import { stringifyJson } from "../../core/jinja/json.ts";
import { MOST_MARKED, tokensOf } from "./evidence.ts";
import type { SamplePair } from "./pairs.ts";
import type { Preference } from "./preferences.ts";
import type { EvidenceToken } from "./finding.ts";
import { countTrained, type Sample, tokenAt } from "./sample.ts";

interface TokenCounts {
  tokens: number;
  trained: number;
  /** The trained tokens that `max_length` leaves. */
  keptTrained: number;
}

export interface Measures extends TokenCounts {
  shape: string;
  /** Some faults of a template or a trainer touch only the rows that have these. */
  has: { system: boolean; tools: boolean; documents: boolean };
  /** A 53-bit hash of its IDs and media, by which duplicates are found. */
  hash: number;
  /** The first few IDs of its last question, which a duplicate's finding shows. */
  opening: number[];
  /** Only for the first rows, which the report has as examples. */
  example?: EvidenceToken[];
  /** In a pair, the other counts are the chosen side's. */
  rejected?: TokenCounts;
  preference?: Preference;
}

const EXAMPLE_ROWS = 3;
/** Of a longer row, the example has the end, where the reply is. */
const EXAMPLE_TOKENS = 300;

/** Two 32-bit multiplicative hashes, joined. The media seed one, since the same text about another image is new. */
function hashOf({ ids, conversation: { media } }: Sample): number {
  let low = ids.length;
  let high = media?.length ? parseInt(sha256(stringifyJson(media)).slice(0, 8), 16) : 0;
  for (const id of ids) {
    low = Math.imul(low ^ id, 0x9e3779b1);
    low ^= low >>> 15;
    high = Math.imul(high + id, 0x85ebca6b);
    high ^= high >>> 13;
  }
  return (high >>> 11) * 2 ** 32 + (low >>> 0);
}

function countTokens({ ids, labels, kept }: Sample): TokenCounts {
  const trained = countTrained(labels);
  const isCut = kept.end - kept.start < ids.length;
  const keptTrained = isCut ? countTrained(labels.slice(kept.start, kept.end)) : trained;
  return { tokens: ids.length, trained, keptTrained };
}

/** `index` counts the rows of all files. */
export function measure(sample: Sample, index: number): Measures {
  const { ids, prompt, conversation } = sample;
  const lastInput = prompt.origins.findLast((origin) =>
    origin.start < origin.end && isContent(origin) && prompt.messages[origin.message]?.role !== "assistant"
  );
  const question = tokenAt(sample, lastInput?.start ?? 0);
  return {
    ...countTokens(sample),
    shape: conversation.shape,
    has: {
      system: prompt.messages.some(({ role }) => role === "system"),
      tools: Boolean(prompt.variables.tools) || prompt.messages.some(({ tool_calls }) => tool_calls),
      documents: Boolean(conversation.documents),
    },
    hash: hashOf(sample),
    opening: ids.slice(question, question + MOST_MARKED),
    example: index < EXAMPLE_ROWS ? tokensOf(sample, Math.max(0, ids.length - EXAMPLE_TOKENS)) : undefined,
    preference: conversation.label,
  };
}

export function measurePair(pair: SamplePair, index: number): Measures {
  const chosen = measure(pair.chosen, index);
  const rejected = countTokens(pair.rejected);
  return {
    ...chosen,
    // The sides are weighted unequally, so that the same two the other way round are no duplicate.
    hash: Math.floor(chosen.hash / 3) * 2 + Math.floor(hashOf(pair.rejected) / 3),
    rejected,
    preference: { chosen: chosen.tokens, rejected: rejected.tokens },
  };
}
