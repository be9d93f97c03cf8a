/** When a model is served, it starts to write after the generation prompt. Replies in training must start the same way. */
import { MARKER, sharedStart } from "../../core/format/markers.ts";
import type { Message } from "../../core/messages/messages.ts";
import type { RenderOptions } from "../../core/format/options.ts";
import { quote } from "../../core/host/options.ts";
import {
  ANSWER,
  ARGUMENTS,
  FOLLOW_UP,
  LAST_ANSWER,
  QUESTION,
  RESULT,
  SYSTEM,
  TOOLS,
} from "../../core/format/samples.ts";
import { lineAt, type TemplateDiagnostic, type TemplateFaultData, type Trial } from "./trial.ts";

const SERVING = { add_generation_prompt: true };

const startsWithMarker = (text: string): boolean => text.search(MARKER) === 0;

/** Tries the generation prompt after several kinds of history, and reports the first fault. */
export function checkGenerationPrompt(trial: Trial): TemplateDiagnostic[] {
  const [first] = checkOpening(trial, [QUESTION]);
  if (first) return [first];
  const { twoTurns, toolRound } = trial;
  const others: [string, Message[], TemplateFaultData["only_with"]?][] = [
    ["in a later turn", [QUESTION, LAST_ANSWER, FOLLOW_UP]],
    ["with tools", [QUESTION], "tools"],
  ];
  // A system message that is dropped has a rule of its own.
  if (twoTurns.text.includes(SYSTEM.content)) {
    others.push(["after a system message", [SYSTEM, QUESTION], "system"]);
  }
  if (toolRound?.text.includes(RESULT.content)) {
    others.push(["after a tool's result", toolRound.messages.slice(0, -1), "tools"]);
  }
  for (const [where, history, only_with] of others) {
    const [found] = checkOpening(trial, history, only_with === "tools" ? { tools: TOOLS } : {});
    if (found) {
      return [{
        ...found,
        message: `${found.message} This happens ${where}.`,
        ...only_with && { data: { only_with } },
      }];
    }
  }
  return [];
}

/**
 * Whether the model can be expected to write this text itself, between the generation prompt and its first word. That
 * holds for a space, for a marker that opens its reasoning or answer, and for text that chooses an answer over a call.
 */
function isModelsOwn(text: string, promptWithText: string, callPrompt = ""): boolean {
  const isChoice = callPrompt.includes(ARGUMENTS.port) && !callPrompt.startsWith(promptWithText);
  return /^ ?$/.test(text) || startsWithMarker(text.trimStart()) || (isChoice && text.trim() !== "");
}

function checkOpening(
  { attempt, severity, format, reasonedAnswers }: Trial,
  history: Message[],
  options: RenderOptions = {},
): TemplateDiagnostic[] {
  const [served, closed] = [attempt(history, { ...options, ...SERVING }), attempt(history, options)];
  const answered = attempt([...history, ANSWER], options);
  const answerAt = answered?.text.lastIndexOf(ANSWER.content) ?? -1;
  if (!served || !closed || !answered || answerAt < 0) return [];
  const shared = sharedStart(served.text, answered.text).length;
  // What each prompt has between the point where they differ and the first word of the answer.
  const [servedRest, trainedRest] = [served.text.slice(shared), answered.text.slice(shared, answerAt)];

  if (!servedRest && closed.text.startsWith(served.text) && trainedRest.trim()) {
    return [{
      rule: "generation-prompt-missing",
      severity,
      at: lineAt(answered, shared),
      message: `add_generation_prompt adds nothing, yet a finished reply starts with ${quote(trainedRest)}.`,
      remedy: "End the template with that header, inside {% if add_generation_prompt %}.",
    }];
  }
  if (servedRest) {
    const matches = (reply: Message) => attempt([...history, reply], options)?.text.startsWith(served.text);
    if (reasonedAnswers.some(matches)) return [];
  } else {
    const call = attempt([...history, format.callInput.sample], options)?.text;
    if (isModelsOwn(trainedRest, answered.text.slice(0, answerAt), call)) return [];
  }

  // Text after a whole header, such as `<think>`, is the start of the reply. Training data may hold it too.
  const { stop } = format.turns;
  const endsTurn = stop && (servedRest.startsWith(stop) || servedRest.trimEnd().endsWith(stop));
  const startsReply = servedRest.trim() && !endsTurn &&
    (!trainedRest || [servedRest, trainedRest].every(startsWithMarker));
  return [{
    rule: "generation-prompt-differs",
    severity: startsReply ? "warning" : severity,
    at: lineAt(served, Math.min(shared, served.text.length - 1)),
    message:
      `The generation prompt ${servedRest ? `has ${quote(servedRest)}` : "ends"} where a finished reply ` +
      `has ${quote(trainedRest + ANSWER.content)}.`,
    remedy: startsReply
      ? "Start the replies in training data with the same text, or serve with the setting that leaves it out."
      : "Make the generation prompt exactly the text that stands before a finished reply.",
  }];
}

const wordsOf = (text: string): string[] => text.match(new RegExp(`${MARKER.source}|\\w+`, "g")) ?? [];

/** A finished conversation should not end with the header that asks for another reply. */
export function checkEnding({ attempt, oneTurn, format, severity }: Trial): TemplateDiagnostic[] {
  const served = attempt([QUESTION], SERVING)?.text ?? "";
  const opening = wordsOf(served.split(QUESTION.content)[1] ?? "");
  const ending = oneTurn.text.split(ANSWER.content)[1] ?? "";
  const isOpen = wordsOf(ending).length > 1 && wordsOf(ending).at(-1) === opening.at(-1);
  if (!isOpen || attempt([QUESTION, ANSWER], SERVING)?.text !== oneTurn.text) return [];
  // If the header comes only with the answer, there is no generation prompt, and both texts just end a turn.
  const beforeAnswer = oneTurn.text.slice(served.length, oneTurn.text.indexOf(ANSWER.content));
  const [header] = beforeAnswer.split(format.replies.reasoning?.open.trim() || ANSWER.content);
  if (oneTurn.text.startsWith(served) && header.trim()) return [];
  return [{
    rule: "generation-prompt-always",
    severity,
    at: lineAt(oneTurn, oneTurn.text.length - 1),
    message: `A finished conversation ends with ${quote(ending)}, which opens another reply.`,
    remedy: "Put the header inside {% if add_generation_prompt %}.",
  }];
}

export function checkHistory({ attempt, reasonedAnswers: [reasoned] }: Trial): TemplateDiagnostic[] {
  const served = attempt([QUESTION], SERVING);
  const next = attempt([QUESTION, ANSWER, FOLLOW_UP], SERVING);
  if (!served || !next) return [];
  const pairs = [[served, next], [
    attempt([QUESTION, reasoned]),
    attempt([QUESTION, reasoned, FOLLOW_UP], SERVING),
  ]];
  for (const [before, after] of pairs) {
    if (!before || !after) continue;
    const needed = before === served ? before.text.length : before.text.lastIndexOf(ANSWER.content);
    const kept = sharedStart(before.text, after.text).length;
    if (kept >= needed) continue;
    return [{
      rule: "history-rewritten",
      severity: "note",
      at: lineAt(before, kept),
      message: `Once a reply is no longer the last, the template writes it without ` +
        `${quote(before.text.slice(kept, needed))}. A prefix cache is of no use from there on.`,
      remedy: "This is often meant. To train each reply as it is served, end a row at each.",
    }];
  }
  return [];
}
