/** The model's side: settings that undo what the rows teach. */
import { quote } from "../../../core/host/options.ts";
import { findBeyondEmbeddings } from "../../../core/tokenizer/embeddings.ts";
import { diagnose, type RowDiagnostic } from "../rules.ts";
import { rangeOf, type Sample } from "../sample.ts";

/** A collator that masks by the pad token's ID, and not by position, masks each stop token too. */
export function checkPadding(sample: Sample): RowDiagnostic[] {
  const { pad_token, eos_token, pipeline } = sample.job.tokenizer;
  if (pad_token == null || pad_token !== eos_token) return [];
  const index = sample.ids.lastIndexOf(pipeline.id(pad_token)!);
  const message = `pad_token and eos_token are both ${quote(pad_token)}. The export's labels keep it.`;
  return [diagnose("pad-is-eos", message, index < 0 ? undefined : rangeOf(sample, index))];
}

export function checkEmbeddings(sample: Sample): RowDiagnostic[] {
  const found = findBeyondEmbeddings(sample.job.tokenizer, sample.ids);
  return found ? [diagnose("beyond-embeddings", found.message, rangeOf(sample, found.index))] : [];
}
