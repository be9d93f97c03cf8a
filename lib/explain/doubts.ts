/** Where the training mask is not sure, in words. */
import type { Prompt } from "../core/format/prompt.ts";
import { readTrained } from "../core/messages/trained.ts";
import { type ConversationOrMessages, isConversation } from "../steps/conversation.ts";
import { trainedReplies, type TrainOn } from "../steps/mask.ts";
import { describeTemplate } from "../core/jinja/render.ts";

export function maskDoubts(
  conversation: ConversationOrMessages,
  prompt: Prompt,
  train_on: TrainOn,
): string[] {
  const doubts: string[] = [];
  for (const { message, start, unsure } of trainedReplies(prompt, train_on)) {
    for (const range of unsure) {
      doubts.push(
        `messages[${message}]: cannot tell where the reply ${range.start < start ? "starts" : "ends"}, so ` +
          `${JSON.stringify(prompt.text.slice(range.start, range.end))} is not trained. ` +
          "Mark the reply with {% generation %} to be sure.",
      );
    }
  }
  const trained = isConversation(conversation) ? conversation.trained : conversation.map(readTrained);
  const last = prompt.messages.map(({ role }) => role).lastIndexOf("assistant");
  const found = new Set(prompt.replies.map(({ message }) => message));
  const verb = describeTemplate(prompt.template).hasGeneration ? "marks" : "writes";
  for (const index of trained.keys()) {
    const isWanted = trained[index] && (train_on === "all" || index === last);
    if (isWanted && !found.has(index)) {
      doubts.push(`messages[${index}]: the template ${verb} none of it, so it is not trained.`);
    }
  }
  return doubts;
}
