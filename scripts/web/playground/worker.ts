/** Where the library runs, so that no template or file can freeze the page. */
import { TemplateError } from "../../../lib/mod.ts";
import { listModels, sendProgressTo } from "../page/models.ts";
import { makeOffer } from "../page/offer.ts";
import { auditFile, openRow } from "./jobs/dataset.ts";
import { beginReply, loadWeights, nextToken } from "./jobs/generation.ts";
import { checkEdited, compare, findNoEffect, tracePrompt } from "./jobs/prompt.ts";
import { findDefault, openModel } from "./jobs/tokenizers.ts";

const JOBS = {
  listModels,
  findDefault,
  openModel,
  tracePrompt,
  findNoEffect,
  checkEdited,
  compare,
  makeOffer,
  loadWeights,
  beginReply,
  nextToken,
  auditFile,
  openRow,
};
export type Jobs = typeof JOBS;

/** An error as plain data, with its place if that is in an editor. */
export interface Failure extends Error {
  editor?: "messages" | "tools" | "variables" | "template";
  line?: number;
}

export type Reply =
  | { id: number; result?: unknown; failure?: Failure }
  | { progress: string; fraction?: number }
  | { warning: string };

const send = (reply: Reply) => postMessage(reply);

sendProgressTo((progress, fraction) => send({ progress, fraction }));
console.warn = (text) => {
  if (String(text).startsWith("tokenwalk: ")) send({ warning: text.slice("tokenwalk: ".length) });
};

addEventListener("message", async ({ data: { id, job, args } }: MessageEvent) => {
  try {
    send({ id, result: await Reflect.apply(JOBS[job as keyof Jobs], undefined, args) });
  } catch (error) {
    const { name, message = String(error), editor, line } = error as Failure;
    send({
      id,
      failure: { name, message, line, editor: error instanceof TemplateError ? "template" : editor },
    });
  }
});
