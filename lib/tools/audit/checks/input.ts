/** What the messages, tools and documents hold, and the template leaves out of the prompt. */
import { advice } from "../../../core/host/environment.ts";
import { droppedInput } from "../../../core/format/dropped.ts";
import type { InputDiagnostic } from "../../../core/format/misplaced.ts";
import type { Key } from "../../../core/format/prompt.ts";
import { templateFormat } from "../../../core/format/template-format.ts";
import { REASONING_FIELDS } from "../../../core/messages/messages.ts";
import { diagnose, type RowDiagnostic, type RuleName } from "../rules.ts";
import { placeOf, type Sample } from "../sample.ts";

const FIX_DOES_THAT = advice(" tokenwalk fix does that.");

/** Fields of a message or a call that most templates have no use for. */
const BOOKKEEPING: Key[] = ["id", "tool_call_id", "index", "annotations", "timestamp"];

/** The index of the message that lost something, or -1, and the keys that lead to the loss inside it. */
function locate({ data }: InputDiagnostic): { index: number; inside: readonly Key[] } {
  const [root, index, ...inside] = data?.keys ?? [];
  return { index: root === "messages" ? Number(index) : -1, inside };
}

function isHarmless(loss: InputDiagnostic, { messages }: Sample): boolean {
  const { index, inside } = locate(loss);
  // A template that writes schemas in a notation of its own says `required` or `type` in other ways.
  if (loss.data?.keys[0] === "tools") return inside.length > 0 && inside.at(-1) !== "description";
  const [field, ...deeper] = inside[0] === "tool_calls" ? inside.slice(2) : inside;
  if (index < 0 || deeper.length) return false;
  return BOOKKEEPING.includes(field) || (messages[index].role === "tool" && field === "name");
}

/** Reasoning is in a field of its own, or in a think block that the template cuts from the content. */
function isReasoning(loss: InputDiagnostic, { messages }: Sample): boolean {
  const { index, inside } = locate(loss);
  if (messages[index]?.role !== "assistant") return false;
  if (inside.length === 1 && REASONING_FIELDS.includes(String(inside[0]))) return true;
  return loss.rule === "cut" && /think/i.test(loss.data?.dropped ?? "");
}

/** The rule that a loss falls under, or nothing if it does no harm. */
function ruleFor(loss: InputDiagnostic, sample: Sample): RuleName | undefined {
  if (loss.rule === "encoded-twice") return "arguments-encoded-twice";
  if (isHarmless(loss, sample)) return undefined;
  const { index, inside: [field, ...deeper] } = locate(loss);
  if (isReasoning(loss, sample)) {
    const hasText = loss.data?.dropped?.replace(/<\/?think>|…/g, "").trim();
    const isTrained = sample.replies.some(({ message }) => message === index);
    return hasText && isTrained ? "reasoning-dropped" : undefined;
  }
  const isMessageOrContent = field === undefined || (field === "content" && !deeper.length);
  const isCall = field === "tool_calls" && deeper.length <= 1;
  const isWhole = index >= 0 && loss.rule !== "cut" && (isMessageOrContent || isCall);
  return isWhole ? "message-dropped" : "field-dropped";
}

/** Reasoning is lost for one of three causes. The rule's own remedy fits only one: the reply is not the last. */
function reasoningRemedy(loss: InputDiagnostic, { prompt }: Sample): string | undefined {
  const [field] = locate(loss).inside;
  const { reasoningField } = templateFormat(prompt);
  if (field === "content" || field === reasoningField) return undefined;
  if (!reasoningField) {
    return "This template writes no reasoning. Use one that does, or move it into the content.";
  }
  const wanted = reasoningField === "content" ? "a thinking part" : reasoningField;
  return `Rename ${field} to ${wanted}, which is where this template reads reasoning.${FIX_DOES_THAT}`;
}

function remedyFor(rule: RuleName, loss: InputDiagnostic, sample: Sample): string | undefined {
  if (rule === "reasoning-dropped") return reasoningRemedy(loss, sample);
  if (loss.rule === "misspelt") return "Give the field the name that the template reads.";
  if (sample.messages[locate(loss).index]?.role === "developer") {
    return `Rename the role to system.${FIX_DOES_THAT}`;
  }
}

export function checkDropped(sample: Sample): RowDiagnostic[] {
  const { prompt } = sample;
  const found: RowDiagnostic[] = [];
  for (const loss of droppedInput(prompt)) {
    const rule = ruleFor(loss, sample);
    if (!rule || found.some((one) => one.rule === rule)) continue;
    // The report joins the remedies of all rows, so the name that this row meant goes into its message.
    const message = loss.rule === "misspelt" ? `${loss.message} ${loss.remedy}` : loss.message;
    const { index } = locate(loss);
    const at = index < 0 ? undefined : placeOf(sample, index, loss.at.path);
    found.push(diagnose(rule, message, at, remedyFor(rule, loss, sample)));
  }
  for (const name of ["tools", "documents"]) {
    if (!prompt.variables[name] || prompt.origins.some(({ keys }) => keys[0] === name)) continue;
    const remedy = "Write them into the system message, or use a template that takes them.";
    found.push(diagnose("field-dropped", `${name}: the template leaves them out.`, undefined, remedy));
  }
  return found;
}
