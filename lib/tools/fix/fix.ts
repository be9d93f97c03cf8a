/** `fix` for programs. The command streams the same rows to disk. */
import type { Tokenizer } from "../../core/tokenizer/tokenizer.ts";
import type { DatasetSources } from "../read/files.ts";
import { movedToTop } from "./column-types.ts";
import { type FixOptions, type FixReport, runFix } from "./run.ts";

/** The report of `fix`, and its two files as JSON Lines. */
export interface FixResult extends FixReport {
  output: Blob;
  /** Each line is a `DroppedRow`. */
  dropped_output: Blob;
}

/**
 * Rewrites a fine-tuning set as the plain conversations that trainers load, in the form that the model's template
 * reads. It takes the same files as `audit`, and changes none. A row that still has an error is left out, unless
 * `keep` names its rule. Both outputs are held in memory; for a larger set, use the command `tokenwalk fix`.
 *
 * @example
 * ```ts
 * import assert from "node:assert/strict";
 * import { loadTokenizer } from "tokenwalk";
 * import { fix } from "tokenwalk/dataset";
 *
 * const table = new Blob(["instruction,output\nName a fish.,Cod.\nName a knot.,Reef<|im_end|>\n"]);
 * const { output, dropped_by } = await fix(await loadTokenizer("smollm2"), table);
 * assert.deepEqual(JSON.parse(await output.text()).messages, [
 *   { role: "user", content: "Name a fish." },
 *   { role: "assistant", content: "Cod." },
 * ]);
 * assert.deepEqual(dropped_by, { "control-token": 1 });
 * ```
 */
export async function fix(
  tokenizer: Tokenizer,
  file: DatasetSources,
  options: FixOptions = {},
): Promise<FixResult> {
  const kept: Uint8Array[] = [];
  const dropped: string[] = [];
  const { report, lateRows } = await runFix(tokenizer, file, options, {
    write: (lines) => kept.push(new TextEncoder().encode(lines)),
    writeDropped: (lines) => dropped.push(lines),
  });
  const output = new Blob([...movedToTop(() => kept, lateRows)] as BlobPart[]);
  return { ...report, output, dropped_output: new Blob(dropped) };
}
