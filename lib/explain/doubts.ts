/** Finds the places where the training mask is not sure. */
import type { Prompt } from "../core/format/prompt.ts";
import type { Diagnostic } from "../core/host/diagnostic.ts";
import { describeTemplate } from "../core/jinja/render.ts";
import { readTrained } from "../core/messages/trained.ts";
import { type ConversationOrMessages, isConversation } from "../steps/conversation.ts";
import { trainedReplies, type TrainOn } from "../steps/mask.ts";

export type MaskDoubt = Diagnostic<"reply-edge-unsure" | "reply-not-found">;

export function findMaskDoubts(
  conversation: ConversationOrMessages,
  prompt: Prompt,
  train_on: TrainOn,
): MaskDoubt[] {
  return [...unsureEdges(prompt, train_on), ...repliesNotFound(conversation, prompt, train_on)];
}

function unsureEdges(prompt: Prompt, train_on: TrainOn): MaskDoubt[] {
  return trainedReplies(prompt, train_on).flatMap((reply) =>
    reply.unsure.map(({ start, end }): MaskDoubt => {
      const path = `messages[${reply.message}]`;
      const text = JSON.stringify(prompt.text.slice(start, end));
      const edge = start < reply.start ? "starts" : "ends";
      return {
        rule: "reply-edge-unsure",
        severity: "warning",
        message: `${path}: cannot tell where the reply ${edge}, so ${text} is not trained.`,
        remedy: "Mark the reply with {% generation %} to be sure.",
        at: { path, start, end },
      };
    })
  );
}

/** The messages that should be trained, and have no reply in the prompt. */
function repliesNotFound(
  conversation: ConversationOrMessages,
  prompt: Prompt,
  train_on: TrainOn,
): MaskDoubt[] {
  const trained = isConversation(conversation) ? conversation.trained : conversation.map(readTrained);
  const last = prompt.messages.map(({ role }) => role).lastIndexOf("assistant");
  const found = new Set(prompt.replies.map(({ message }) => message));
  const verb = describeTemplate(prompt.template).hasGeneration ? "marks" : "writes";
  return [...trained.keys()]
    .filter((index) => trained[index] && (train_on === "all" || index === last) && !found.has(index))
    .map((index) => ({
      rule: "reply-not-found",
      severity: "warning",
      message: `messages[${index}]: the template ${verb} none of it, so it is not trained.`,
      at: { path: `messages[${index}]` },
    }));
}
