/** Which model to use when nobody has named one. */
import { advice, variable } from "../host/environment.ts";
import { warn } from "../host/options.ts";
import { PINNED } from "./pinned.ts";

/** The model that could not be loaded, and why. */
export interface Fallback {
  wanted: string;
  reason: string;
}

/** Loads the model that is named here or in `TOKENWALK_MODEL`, else the default. Only the default has a fallback. */
export async function loadOrFallBack<T>(
  model: string | undefined,
  load: (source: string) => Promise<T>,
): Promise<[loaded: T, fallback: Fallback | null]> {
  const named = model || variable("TOKENWALK_MODEL");
  if (named) return [await load(named), null];
  const reasons: string[] = [];
  for (const name of ["qwen3", "smollm2"]) {
    try {
      const loaded = await load(name);
      return [loaded, reasons.length ? { wanted: PINNED.qwen3.id, reason: reasons[0] } : null];
    } catch (error) {
      if ((error as Error).name === "AbortError") throw error;
      reasons.push((error as Error).message);
    }
  }
  const remedy = advice(
    "\nPoint at a folder that holds a model's files, with --model FOLDER or the environment variable TOKENWALK_MODEL.",
  );
  throw new Error(`No model can be loaded.\n- ${reasons.join("\n- ")}${remedy}`);
}

/**
 * Calls a loader on the model that the commands and the lessons use: the one in `TOKENWALK_MODEL`, else the
 * pinned Qwen3. If that cannot be loaded, SmolLM2 is used, with a warning. Load a tokenizer and its weights in
 * one call of `load`, so that both come from the same model.
 *
 * @example
 * ```ts
 * import assert from "node:assert/strict";
 * import { loadDefault, loadTokenizer } from "tokenwalk";
 *
 * const tokenizer = await loadDefault(loadTokenizer);
 * assert.equal(tokenizer.eos_token, "<|im_end|>"); // Qwen3 and SmolLM2 both use ChatML.
 * ```
 */
export async function loadDefault<T>(load: (source: string) => Promise<T>): Promise<T> {
  const [loaded, fallback] = await loadOrFallBack(undefined, load);
  if (fallback) warn(`${PINNED.smollm2.id} stands in for ${fallback.wanted}: ${fallback.reason}`);
  return loaded;
}
