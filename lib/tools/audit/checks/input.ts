/** What the row holds and the prompt does not. */
import { droppedInput } from "../../../explain/dropped.ts";
import { REASONING_FIELDS } from "../../../core/messages/messages.ts";
import type { Ignored } from "../../../core/format/misplaced.ts";
import { templateFormat } from "../../../core/format/template-format.ts";
import type { Flaw, RuleName } from "../rules.ts";
import { placeOf, type Sample } from "../sample.ts";

/** Bookkeeping, which most templates have no use for. */
const BOOKKEEPING = /^messages\[\d+\](\.tool_calls\[\d+\])?\.(id|tool_call_id|index|annotations|timestamp)$/;
/** A template that writes schemas in a notation of its own says `required` or `type` in other ways. */
const SCHEMA_DETAIL = /^tools\[\d+\]\.(?!(.*\.)?description$)/;

const indexIn = (path: string): number => Number(/^messages\[(\d+)\]/.exec(path)?.[1] ?? -1);

/** The rule that a loss falls under, or nothing if it does no harm. */
function ruleFor({ kind, path, dropped = "" }: Ignored, { messages, replies }: Sample): RuleName | undefined {
  if (kind === "encoded twice") return "arguments-encoded-twice";
  if (BOOKKEEPING.test(path) || SCHEMA_DETAIL.test(path)) return;
  const index = indexIn(path);
  const [role, field] = [messages[index]?.role, path.replace(/^messages\[\d+\]\.?/, "")];
  if (role === "tool" && field === "name") return;
  if (
    role === "assistant" && (REASONING_FIELDS.includes(field) || (kind === "cut" && /think/i.test(dropped)))
  ) {
    const matters = dropped.replace(/<\/?think>|…/g, "").trim() &&
      replies.some(({ message }) => message === index);
    return matters ? "reasoning-dropped" : undefined;
  }
  return kind !== "cut" && /^(|content|tool_calls(\[\d+\])?)$/.test(field)
    ? "message-dropped"
    : "field-dropped";
}

/** Reasoning is lost for one of three causes, and the rule's own remedy fits only the last. */
function reasoningRemedy({ path }: Ignored, { prompt }: Sample): string | undefined {
  const field = path.replace(/^.*\./, "");
  const { reasoningField } = templateFormat(prompt);
  if (field === "content" || field === reasoningField) return undefined;
  if (!reasoningField) {
    return "This template writes no reasoning. Use one that does, or move it into the content.";
  }
  const wanted = reasoningField === "content" ? "a thinking part" : reasoningField;
  return `Rename ${field} to ${wanted}, which is where this template reads reasoning. tokenwalk fix does that.`;
}

function remedyFor(rule: RuleName, loss: Ignored, sample: Sample): string | undefined {
  if (rule === "reasoning-dropped") return reasoningRemedy(loss, sample);
  if (loss.kind === "misspelt") return "Give the field the name that the template reads.";
  if (sample.messages[indexIn(loss.path)]?.role === "developer") {
    return "Rename the role to system. tokenwalk fix does that.";
  }
}

export function checkDropped(sample: Sample): Flaw[] {
  const { prompt } = sample;
  const flaws: Flaw[] = [];
  for (const loss of droppedInput(prompt)) {
    const [rule, index] = [ruleFor(loss, sample), indexIn(loss.path)];
    if (!rule || flaws.some((flaw) => flaw.rule === rule)) continue;
    // The finding has a remedy of its own.
    const message = loss.message.replace(/ Give an object: .*$/, "");
    const at = index < 0 ? undefined : placeOf(sample, index, loss.path);
    flaws.push({ rule, message, remedy: remedyFor(rule, loss, sample), at });
  }
  for (const name of ["tools", "documents"]) {
    if (!prompt.variables[name] || prompt.origins.some(({ keys }) => keys[0] === name)) continue;
    const remedy = "Write them into the system message, or use a template that takes them.";
    flaws.push({ rule: "field-dropped", message: `${name}: the template leaves them out.`, remedy });
  }
  return flaws;
}
