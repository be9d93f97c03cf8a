/** Where the library runs, so that no template or file can freeze the page. */
import { connect, webChannel } from "../../../lib/core/host/mod.ts";
import { TemplateError } from "../../../lib/mod.ts";
import { listModels, sendProgressTo } from "../page/models.ts";
import { makeOffer } from "../page/offer.ts";
import { auditFile, drawRow } from "./jobs/dataset.ts";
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
  drawRow,
};
export type Jobs = typeof JOBS;

/** An error as plain data, with its place if that is in an editor. */
export interface Failure extends Error {
  editor?: "messages" | "tools" | "variables" | "template" | "other_template";
  line?: number;
}

export interface PageFunctions {
  progress(text: string, fraction?: number): void;
  warn(text: string): void;
}

/** An error loses its own fields on the way to the page, so the job throws a plain object instead. */
function withPlainErrors(job: (...args: never) => unknown) {
  return async (...args: unknown[]) => {
    try {
      return await Reflect.apply(job, undefined, args);
    } catch (error) {
      const { name, message = String(error), editor, line } = error as Failure;
      throw {
        name,
        message,
        line,
        editor: editor ?? (error instanceof TemplateError ? "template" : undefined),
      };
    }
  };
}

const jobs = Object.fromEntries(Object.entries(JOBS).map(([name, job]) => [name, withPlainErrors(job)]));
const page = connect<PageFunctions>(webChannel(self), jobs);

sendProgressTo((text, fraction) => page.notify("progress", text, fraction));
console.warn = (text) => {
  if (String(text).startsWith("tokenwalk: ")) page.notify("warn", text.slice("tokenwalk: ".length));
};
