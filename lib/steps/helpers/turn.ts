/** Generates one reply of a chat, from the cache that the last turn left. */
import { keepCache, takeCache } from "../../core/model/kept-cache.ts";
import { type Generation, generationLoop } from "../../core/model/loop.ts";
import { type Step, stepsOf } from "../generate.ts";
import type { Constraint, ForbiddenTokens } from "./constraint.ts";
import type { ReplyDecoder, ReplyPiece } from "./reply-text.ts";

/** A step of `chat`. */
export interface ReplyStep extends Step {
  /** With `response_format` or a forced call: the tokens that could not be chosen. */
  forbidden?: ForbiddenTokens;
}

interface TurnSettings {
  decoder: ReplyDecoder;
  constraint?: Constraint;
  candidates: number;
  reusesCache: boolean;
  signal?: AbortSignal | null;
  onPiece(piece: ReplyPiece): void;
}

/** An aborted turn gives the steps that it made, of which the last has no `stop`. */
export async function generateTurn(
  generation: Generation,
  { decoder, constraint, candidates, reusesCache, signal, onPiece }: TurnSettings,
): Promise<{ steps: ReplyStep[]; cached_tokens: number }> {
  const [{ ids, mask }] = generation.rows;
  // The cache is known by its IDs alone, so it must hold no padding.
  const isKept = reusesCache && generation.settings.cached && !mask.includes(0);
  const cache = isKept ? takeCache(generation.decoder, ids) : undefined;
  const cached_tokens = cache?.length ?? 0;
  const steps: ReplyStep[] = [];
  try {
    for await (const choices of generationLoop(generation, cache)) {
      const [step]: ReplyStep[] = stepsOf(choices, candidates);
      if (constraint) step.forbidden = await constraint.advance(step.id);
      steps.push(step);
      onPiece(decoder.push(step.id));
      if (!decoder.isStopped) continue;
      if (step.stop !== "eos_token") step.stop = "stop_string";
      break;
    }
  } catch (error) {
    // A signal stops generation between passes, where the cache is whole. After any other error it may not be.
    if (!signal?.aborted || error !== signal.reason) {
      cache?.free();
      throw error;
    }
  }
  if (cache) keepCache(generation.decoder, cache, ids);
  onPiece(decoder.push());
  return { steps, cached_tokens };
}
