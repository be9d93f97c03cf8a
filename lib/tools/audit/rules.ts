/** The audit's rules, each with its severity and its remedy. */
import { advice } from "../../core/host/environment.ts";
import type { Diagnostic, Severity } from "../../core/host/diagnostic.ts";
import type { Range } from "../../core/format/ranges.ts";
import { ROW_REMEDIES } from "../../core/messages/row-error.ts";
import { RESIZE } from "../../core/tokenizer/embeddings.ts";
import type { RowDetails } from "./finding.ts";

interface AuditRule {
  severity: Severity;
  remedy: string;
  /** The cause lies in the template or the whole file, so only the first row is listed. The rest are counted. */
  once?: boolean;
  /** What the export and `fix` write does not have the fault, so they keep the row. */
  fixedOnWrite?: boolean;
}

const error = (remedy: string): AuditRule => ({ severity: "error", remedy });
const warning = (remedy: string): AuditRule => ({ severity: "warning", remedy });
const note = (remedy: string): AuditRule => ({ severity: "note", remedy, once: true });

const STORE_PLAINLY = advice("Write the rows out with tokenwalk fix", "Store the rows as plain messages") +
  ", unless your trainer converts them itself. TRL hands them to the template as they are.";

/** In the order in which they are reported. */
export const RULES = {
  "unreadable-row": error(ROW_REMEDIES["unreadable-row"]),
  "unknown-shape": error(ROW_REMEDIES["unknown-shape"] + advice(" --column reads other names.")),
  "unknown-part": error(ROW_REMEDIES["unknown-part"]),
  "unknown-role": error(ROW_REMEDIES["unknown-role"]),
  "role-order": error(ROW_REMEDIES["role-order"]),
  "template-error": error(ROW_REMEDIES["template-error"]),
  "stored-row-fails": { ...error(STORE_PLAINLY), fixedOnWrite: true },
  "already-templated": error("Store the plain messages. The template adds the markers."),
  "double-bos": error("Let the template write the start token, once, and take it out of the data."),
  "control-token": error(
    `Remove it, or encode it as plain text with sanitize_control_tokens${advice(" (--sanitize)")}.`,
  ),
  "half-character": error("Remove it, or restore the character. It is often an emoji that was cut in two."),
  "beyond-embeddings": error(RESIZE),
  "nothing-trained": error(ROW_REMEDIES["nothing-trained"]),
  "stop-not-trained": error(
    "Use the model's own template, with the stop token inside any {% generation %} block. " +
      "Otherwise the model never learns to stop.",
  ),
  "reply-lost": error("Raise the maximum length, or shorten or remove the row."),
  "message-dropped": error("Use a template that writes such messages, or rewrite them as plain text."),
  "arguments-encoded-twice": error(
    "Store the arguments as an object." + advice(" tokenwalk fix and parseToolArguments(messages) do that."),
  ),
  "tool-result-without-call": error("Put the assistant's tool call before its result, with the same ID."),
  "call-without-result": error("Add the tool's result after the call, or end the row at the call."),
  "arguments-not-json": error("Store the arguments as a JSON object."),
  "inline-call-broken": error(
    'Close the block around one JSON object with "name" and "arguments", or use tool_calls.',
  ),
  "tool-not-declared": error("Add the tool to the row's tools, or correct the name in the call."),
  "think-unclosed": error("The reply was probably cut off. Complete it, or remove the row."),
  "think-doubled": error(
    "Keep one block of reasoning: in its own field with no tags, or else in the content.",
  ),
  "placeholder-count": error("Give each image, video or sound one placeholder, in the same order."),
  "pair-alike": error("Remove the pair, or correct the side that is wrong: it gives no preference to learn."),
  "pair-prompts-differ": error("Give both sides the same prompt, once, so that only the replies differ."),
  "pair-difference-cut": error("Raise the maximum length, or shorten or remove the pair."),
  "pair-merges-with-prompt": warning(
    "End the prompt at a token's edge, and start both replies alike: move a last space into them.",
  ),
  "length-bias": warning(
    "Balance the lengths, or use a loss that allows for them, or length is what is learnt.",
  ),
  "one-label": warning("Add rows labelled true: KTO needs examples of what to say."),
  "placeholder-missing": warning(
    "Put a placeholder such as <image> where each belongs. Not all trainers add one.",
  ),
  "stored-row-differs": { ...warning(STORE_PLAINLY), once: true, fixedOnWrite: true },
  "arguments-break-schema": warning("Correct the call, or the tool's schema if that is what is wrong."),
  "null-argument-unsure": warning(
    "Store the arguments as JSON text, or declare the tool with its required parameters.",
  ),
  "reasoning-without-answer": warning(
    "Add the answer, or remove the row: it teaches the model to stop after thinking.",
  ),
  "foreign-stop-token": warning("Remove it. The template ends each reply with this model's own."),
  "empty-prompt": warning("Write the question, or remove the row. Is the prompt in another column?"),
  "trailing-user-turn": warning("Add the reply, or remove the turn: nothing is learnt from it."),
  "reply-cut": warning("Raise the maximum length, or shorten the row: a cut reply has no stop token."),
  "prompt-cut": warning("Raise the maximum length, or drop whole turns with fit."),
  "too-long": warning("Shorten the row, or set a maximum length."),
  "trainer-cuts-reply": warning(
    `Set max_length in the trainer's config, and give the audit the same number${
      advice(" with --max-length")
    }.`,
  ),
  "empty-reply": warning("Write the reply, or remove the turn: it teaches the model to say nothing."),
  "reasoning-dropped": warning(
    "This template writes only the last turn's reasoning. End a row at each reply" +
      advice(": tokenwalk fix --split-replies.", "."),
  ),
  "field-dropped": warning("Move it into the message's content, or use a template that writes it."),
  "column-dropped": warning("Move its text into the messages, or remove the column."),
  "marker-in-content": warning("Remove it, unless the text is meant to quote it."),
  "serving-mismatch": warning("Write the row as the model will meet it, with no whitespace before a reply."),
  "generation-prompt-mismatch": {
    ...warning("Train and serve with the same settings, and start replies as the generation prompt does."),
    once: true,
  },
  "mask-unsure": warning("Mark the replies in the template with {% generation %}."),
  "role-renamed": { ...warning("Rename it in the file: other trainers pass it on as it is."), once: true },
  "input-on-server": warning("Store the whole conversation in the row."),
  "duplicate": warning("Keep one of the two, unless the repeat is meant as a weight."),
  "history-rewritten": note('To train each reply as it is served, end a row at each and train on "last".'),
  "double-bos-risk": note("If your trainer tokenizes rendered text, give it add_special_tokens=False."),
  "stop-is-not-eos": note("See that eos_token_id in generation_config.json lists it."),
  "stored-for-own-trainer": note(
    "That suits a trainer that converts the rows itself, such as LLaMA-Factory or ms-swift. " +
      `For TRL or any other, ${advice("write them out with tokenwalk fix", "store them as plain messages")}.`,
  ),
  "trainer-ignores-flags": note(
    advice(
      "Train on the file that --export writes, or split the rows with tokenwalk fix --completions.",
      "Split each row into prompts and completions, one for each reply that is trained.",
    ),
  ),
  "pad-is-eos": note(
    "Mask padding by position, as the export and TRL do. A collator that masks by the pad ID, such as " +
      "DataCollatorForLanguageModeling, never trains the stop token: give that another pad_token.",
  ),
  "input-flagged": note("Remove the flag, or make the text an assistant's message."),
  "python-ids-differ": note(
    'Train on the IDs that your server gives. The default follows transformers, and like: "file"' +
      `${advice(" (--like file)")} follows llama.cpp.`,
  ),
  "python-ids-unknown": note("Compare a few rows with AutoTokenizer's IDs."),
  "rejected-example": note(
    "That suits KTO. For supervised training leave them out" +
      advice(", as --export does and fix --drop rejected-example.", ".") +
      " If label is a class, rename that column.",
  ),
  "label-unsure": note(
    `If 0 marks a bad reply, name the column kto_tag${advice(" (--column label=kto_tag)")}.`,
  ),
  "joined-without-template": note(
    advice(
      "Audit them as TRL reads them with --no-template, or store them as messages with tokenwalk fix.",
      "Audit them as TRL reads them with no_template, or store them as messages.",
    ),
  ),
  "media-not-audited": note(
    "Allow for the tokens that the model's processor adds for each. The export cannot, and leaves such rows out.",
  ),
} satisfies Record<string, AuditRule>;

export type RuleName = keyof typeof RULES;

/** What a check found in one row. `at` is the span of the prompt that shows it. */
export type RowDiagnostic = Diagnostic<RuleName, RowDetails>;

/** Give a `remedy` only where the cause calls for another than the rule's own. */
export function diagnose(rule: RuleName, message: string, at?: Range, remedy?: string): RowDiagnostic {
  return {
    rule,
    severity: RULES[rule].severity,
    message,
    remedy,
    at: at && { start: at.start, end: at.end },
  };
}
