/** Tokens that the tokenizer has and the model does not. */
import { findBeyondEmbeddings, RESIZE } from "../../core/tokenizer/embeddings.ts";
import { segment } from "../../core/tokenizer/segment.ts";
import { lineAt, type TemplateDiagnostic, type Trial } from "./trial.ts";

export function checkEmbeddings(
  { tokenizer, twoTurns, servingPrompts, reasonedPrompts, toolRound }: Trial,
): TemplateDiagnostic[] {
  const unembedded = findBeyondEmbeddings(tokenizer, tokenizer.added_tokens.map(({ id }) => id));
  const finding = { rule: "beyond-embeddings", remedy: RESIZE };
  for (const prompt of [twoTurns, ...servingPrompts, ...reasonedPrompts, ...toolRound ? [toolRound] : []]) {
    const { ids, starts } = segment(tokenizer, prompt.text, { offsets: true });
    const written = findBeyondEmbeddings(tokenizer, ids);
    if (!written) continue;
    const data = prompt === toolRound && { data: { only_with: "tools" as const } };
    const at = lineAt(prompt, starts[written.index]);
    return [{ ...finding, severity: "error", at, message: written.message, ...data }];
  }
  const padding = findBeyondEmbeddings(tokenizer, [tokenizer.pipeline.id(tokenizer.pad_token ?? "") ?? 0]);
  const at = { line: 1 };
  if (padding) return [{ ...finding, severity: "warning", at, message: `The pad token ${padding.message}` }];
  // Some published models have such a token, and never use it.
  if (!unembedded) return [];
  return [{
    ...finding,
    severity: "note",
    at,
    message: `${unembedded.message} The template does not write it.`,
  }];
}
