/** A model is served after the generation prompt, so that has to be how the replies that it learnt begin. */
import { MARKER, sharedStart } from "../../core/format/conventions.ts";
import type { Message } from "../../core/messages/messages.ts";
import type { RenderOptions } from "../../core/format/options.ts";
import { profileOf } from "../../core/format/profile.ts";
import { quote } from "../../core/host/options.ts";
import {
  ANSWER,
  FOLLOW_UP,
  LAST_ANSWER,
  lineAt,
  QUESTION,
  REASONED,
  RESULT,
  SYSTEM,
  type TemplateFinding,
  TOOLS,
  type Trial,
} from "./trial.ts";

const SERVING = { add_generation_prompt: true };

const startsWithMarker = (text: string): boolean => text.search(MARKER) === 0;

/** It is tried after a first question, after a later one, and with tools. The first fault is reported. */
export function checkGenerationPrompt(trial: Trial): TemplateFinding[] {
  const [first] = checkOpening(trial, [QUESTION]);
  if (first) return [first];
  const { talk, toolRound } = trial;
  const others: [string, Message[], TemplateFinding["only_with"]?][] = [
    ["in a later turn", [QUESTION, LAST_ANSWER, FOLLOW_UP]],
    ["with tools", [QUESTION], "tools"],
  ];
  // A system message that is dropped has a rule of its own.
  if (talk.text.includes(SYSTEM.content)) {
    others.push(["after a system message", [SYSTEM, QUESTION], "system"]);
  }
  if (toolRound?.text.includes(RESULT.content)) {
    others.push(["after a tool's result", toolRound.messages.slice(0, -1), "tools"]);
  }
  for (const [where, history, only_with] of others) {
    const [found] = checkOpening(trial, history, only_with === "tools" ? { tools: TOOLS } : {});
    if (found) {
      return [{ ...found, message: `${found.message} This is so ${where}.`, ...only_with && { only_with } }];
    }
  }
  return [];
}

function checkOpening(
  { attempt, oddity, talk }: Trial,
  history: Message[],
  options: RenderOptions = {},
): TemplateFinding[] {
  const [served, closed] = [attempt(history, { ...options, ...SERVING }), attempt(history, options)];
  const exchange = attempt([...history, ANSWER], options);
  const answerAt = exchange?.text.lastIndexOf(ANSWER.content) ?? -1;
  if (!served || !closed || !exchange || answerAt < 0) return [];
  const shared = sharedStart(served.text, exchange.text).length;
  // What each has from where the two part, up to where the model's own words begin.
  const [servedRest, trainedRest] = [served.text.slice(shared), exchange.text.slice(shared, answerAt)];

  if (served.text === closed.text && !servedRest && trainedRest.trim()) {
    return [{
      rule: "generation-prompt-missing",
      severity: oddity,
      line: lineAt(exchange, shared),
      message: `add_generation_prompt changes nothing, yet a finished reply starts with ${
        quote(trainedRest)
      }.`,
      remedy: "End the template with that header, inside {% if add_generation_prompt %}.",
    }];
  }
  // A model writes by itself a space before its first word, and what opens its reasoning or its answer.
  const isHeaderRest = /^(\s*(assistant|model)\b|:|\n\s*$)/i.test(trainedRest);
  const isInverted = closed.text.length > served.text.length && exchange.text.startsWith(closed.text);
  if (!servedRest && !isHeaderRest && !isInverted) return [];
  const isReasoned = (reply: Message) => attempt([...history, reply], options)?.text.startsWith(served.text);
  if (servedRest && REASONED.some(isReasoned)) return [];

  // Text after a whole header, such as `<think>`, starts the reply off. A stored reply may hold that by itself.
  const { stop } = profileOf(talk);
  const endsTurn = stop && (servedRest.startsWith(stop) || servedRest.trimEnd().endsWith(stop));
  const startsReply = servedRest.trim() && !endsTurn &&
    (!trainedRest || [servedRest, trainedRest].every(startsWithMarker));
  return [{
    rule: "generation-prompt-differs",
    severity: startsReply ? "warning" : oddity,
    line: lineAt(served, Math.min(shared, served.text.length - 1)),
    message:
      `The generation prompt ${servedRest ? `has ${quote(servedRest)}` : "ends"} where a finished reply ` +
      `has ${quote(trainedRest + ANSWER.content)}.`,
    remedy: startsReply
      ? "Start the replies in training data with the same text, or serve with the setting that leaves it out."
      : "Make the generation prompt the very text that stands before a finished reply.",
  }];
}

const wordsOf = (text: string): string[] => text.match(new RegExp(`${MARKER.source}|\\w+`, "g")) ?? [];

/** A finished conversation should not end as the prompt that asks for a reply does, past the stop token. */
export function checkEnding({ attempt, exchange, oddity }: Trial): TemplateFinding[] {
  const served = attempt([QUESTION], SERVING)?.text ?? "";
  const opening = wordsOf(served.split(QUESTION.content)[1] ?? "");
  const ending = exchange.text.split(ANSWER.content)[1] ?? "";
  const isOpen = wordsOf(ending).length > 1 && wordsOf(ending).at(-1) === opening.at(-1);
  if (!isOpen || attempt([QUESTION, ANSWER], SERVING)?.text !== exchange.text) return [];
  // With no generation prompt at all, both end with whatever closes a turn.
  if (exchange.text.slice(served.length, exchange.text.indexOf(ANSWER.content)).includes("assistant")) {
    return [];
  }
  return [{
    rule: "generation-prompt-always",
    severity: oddity,
    line: lineAt(exchange, exchange.text.length - 1),
    message: `A finished conversation ends with ${quote(ending)}, which opens another reply.`,
    remedy: "Put the header inside {% if add_generation_prompt %}.",
  }];
}

export function checkHistory({ attempt }: Trial): TemplateFinding[] {
  const served = attempt([QUESTION], SERVING);
  const next = attempt([QUESTION, ANSWER, FOLLOW_UP], SERVING);
  if (!served || !next) return [];
  const pairs = [[served, next], [
    attempt([QUESTION, REASONED[0]]),
    attempt([QUESTION, REASONED[0], FOLLOW_UP], SERVING),
  ]];
  for (const [before, after] of pairs) {
    if (!before || !after) continue;
    const needed = before === served ? before.text.length : before.text.lastIndexOf(ANSWER.content);
    const kept = sharedStart(before.text, after.text).length;
    if (kept >= needed) continue;
    return [{
      rule: "history-rewritten",
      severity: "note",
      line: lineAt(before, kept),
      message: `Once a reply is no longer the last, the template writes it without ` +
        `${quote(before.text.slice(kept, needed))}. A prefix cache is of no use from there on.`,
      remedy: "This is often meant. To train each reply as it is served, end a row at each.",
    }];
  }
  return [];
}
