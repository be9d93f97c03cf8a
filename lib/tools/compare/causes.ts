/** Why two programs make different tokens of one conversation. docs/servers.md has the same table. */
import type { Diagnostic, DiagnosticPlace, Severity } from "../../core/host/diagnostic.ts";
import type { TracedToken } from "../../explain/trace.ts";

// deno-fmt-ignore
export const CAUSES = {
  // What was done to the request before the template saw it
  "input-on-server": ["error", "the server adds input that it has stored", "Put the whole conversation in the request, and compare that."],
  "extra-body": ["error", "extra_body was not unpacked", "Only OpenAI's client merges it into the body. Move its fields to the top."],
  "variables-ignored": ["error", "template variables were ignored", "Set them where this program reads them, or as the template's defaults."],
  "developer-role": ["error", "the developer role became system", "Write system yourself, in training too."],
  "parts-joined": ["error", "text parts were joined with a separator", "Send each message's content as one string."],
  "arguments-rewritten": ["error", "arguments in a string were parsed and written anew", "Train with arguments as objects. tokenwalk fix parses them."],
  "tools-rewritten": ["error", "tool schemas were rebuilt: keys reordered, strict dropped, a description added", "Write each tool as type, then function with name, description and parameters, and no more."],
  "tools-dropped": ["error", "the tools were left out", "Check that the tools reach the template. llama-server needs --jinja."],
  "floats-rounded": ["error", "floats were rounded to six digits, with no .0", "Send exact numbers as strings, or render the prompt yourself and send its IDs."],
  "reasoning-dropped": ["error", "a message's reasoning was left out", "Use the field that this program reads, or put the reasoning in the content."],
  "reply-opened": ["error", "a generation prompt was added", "Set add_generation_prompt alike on both sides. Training text has none."],
  "reply-not-opened": ["error", "the prompt ends with a closed turn", "Set add_generation_prompt and continue_final_message alike on both sides."],
  "reply-continued": ["error", "the last reply was left open, as a prefill", "Compare with --as prefill, or start llama-server with --no-prefill-assistant."],
  // What differs in the text or the IDs
  "bos-twice": ["error", "BOS twice", "The template writes one already. Encode its text with add_special_tokens=False."],
  "bos-added": ["error", "a BOS was added that the template does not write", "Switch add_bos_token or add_special_tokens off, or train with a BOS too."],
  "bos-missing": ["error", "BOS is missing", "llama.cpp's /apply-template leaves it out, and tokenising adds it: compare IDs to be sure."],
  "bos-outside-text": ["note", "the server's text leaves BOS out, and its tokenising adds it", "The model gets it. Add it yourself only if you encode that text elsewhere."],
  "padding": ["note", "the row is padded, and has no attention_mask to say so", "Keep attention_mask beside the IDs."],
  "stop-added": ["error", "a stop token was added at the end", "The template ends each turn itself. Append no eos_token to its text."],
  "edge-whitespace": ["error", "whitespace differs at the very end", "An editor, echo or jq -r adds a newline (jq -j does not), and strip() removes one."],
  "line-ends": ["error", "line ends differ", "Save the prompt or the template with LF line ends."],
  "truncated": ["error", "the tokens were cut short", "Raise the limit on length, or compare at the same --max-length."],
  "prefill-space": ["error", "the prefill keeps a trailing space that the template trims", "End a prefill with no space: a space belongs to the next word's token."],
  "prefill-framing": ["error", "the prefill has other framing before it, such as an empty reasoning turn", "Render the prompt yourself, and send its IDs to the completion endpoint."],
  "date": ["error", "the date differs", "Servers write today's. Pin it on both sides, as with date_string in chat_template_kwargs."],
  "default-system": ["error", "the template's default system message is lost", "They use a template of their own, as Ollama does. Send a system message, or set TEMPLATE in the Modelfile."],
  "two-readings": ["error", "the same text has other IDs: one side follows tokenizer.json, and the other Python's AutoTokenizer", "--like chooses ours. Train with the IDs that the server will use."],
  "control-token": ["error", "one side reads a control token where the other reads plain text", "Keep control tokens out of messages, or treat them alike (--sanitize, split_special_tokens)."],
  "other-ids": ["error", "the same text has other IDs", "Encode the prompt whole, not in pieces, and with the same tokenizer files."],
  "other-vocabulary": ["error", "the IDs are of another vocabulary", "Give --model the model that they really use."],
  "other-count": ["error", "the number of tokens differs", "A count cannot say where. Check that --model is the server's, and that its context holds the prompt."],
  "other-template": ["error", "they use another template", "Give them ours (--chat-template-file, or TEMPLATE in a Modelfile), or try theirs with --template."],
  "input-changed": ["error", "the input's own text differs", "Check that both sides were given the same conversation."],
  "template-text": ["error", "the template's own text differs", "Check that both sides use the same template and variables."],
  // What differs in the labels
  "labels-shifted": ["error", "the labels are shifted by one", "The model shifts them itself. Give labels in the same places as their IDs."],
  "labels-differ": ["error", "a label is not its token's ID", "Each label should be its own ID, or -100."],
  "nothing-trained": ["error", "nothing is trained", "The collator found no reply. Check its response marker, and the limit on length."],
  "prompt-trained": ["error", "the prompt is trained", "To train only replies, set assistant_only_loss or completion_only_loss, or use --export."],
  "left-out-trained": ["error", "a reply that is meant to be left out is trained", "The trainer reads no weight flags or --train-on. Use --export."],
  "padding-trained": ["error", "padding is trained", "Set labels to -100 wherever attention_mask is 0."],
  "stop-masked": ["error", "the stop token is masked", "The model will not learn to stop. Mask padding by attention_mask, not by the pad ID, and keep the stop token in the generation block."],
  "reply-masked": ["error", "a reply, or part of one, is masked", "If only the last reply is meant to be trained, compare with --train-on last."],
  "framing-trained": ["warning", "the template's framing around a reply is trained", "The model never has to write it, which does little harm. Narrow the generation block to be exact."],
  // What differs in a file's rows
  "row-missing": ["error", "the row is missing from their file", "Trainers drop rows that are too long, or have nothing to train."],
  "row-extra": ["error", "their file has more rows than the dataset", "Check that it was made from this dataset."],
  "other-row": ["error", "their row holds another conversation", "Save the tokenized rows before any shuffling or packing."],
  "unreadable-row": ["error", "the row could not be compared", "Correct the row. tokenwalk audit, without --against, says how."],
} satisfies Record<string, [Severity, why: string, remedy: string]>;

export type Cause = keyof typeof CAUSES;

/** A diagnostic of a comparison, under the field names that the manual gives. */
export interface Difference {
  cause: Cause;
  severity: Severity;
  /** The cause in words, such as "the stop token is masked". */
  why: string;
  /** On our side: a path such as `messages[1].content`, or `template line 7`. */
  place: string | null;
  /** What each side has there. */
  detail: string;
  remedy: string;
}

/** `message` says what each side has, and `at` is the place on our side. */
export function diagnose(cause: Cause, message: string, at?: DiagnosticPlace): Diagnostic<Cause> {
  const [severity, , remedy] = CAUSES[cause];
  return { rule: cause, severity, message, remedy, at };
}

export function toDifference({ rule, severity, message, at }: Diagnostic<Cause>): Difference {
  const [, why, remedy] = CAUSES[rule];
  const place = at?.path ?? (at?.line ? `template line ${at.line}` : null);
  return { cause: rule, severity, why, place, detail: message, remedy };
}

/** The path of the input that a token holds. A role counts as part of the template's header. */
export const inputOf = ({ sources }: TracedToken): string | undefined =>
  sources.find(({ path }) => path !== null && !path.endsWith("].role"))?.path ?? undefined;

/** The first input among these tokens, or else the first one's line of the template. */
export function placeOf(tokens: TracedToken[]): DiagnosticPlace {
  const path = tokens.map(inputOf).find(Boolean);
  return path ? { path } : { line: tokens[0]?.sources[0]?.line };
}
