/** The worker's connection to its page. It sends what a cell prints and displays, in order. */
import { formatWithOptions } from "node-inspect-extracted";
import { connect, type Remote, sendProgressTo, webChannel } from "../../../lib/core/host/mod.ts";
import type { Content, KernelFunctions, PageFunctions } from "./messages.ts";

/** A loop that prints would send the page too many messages, so text is gathered for this long. */
const GATHER_MS = 30;
const PROGRESS_EVERY_MS = 250;

let pending: { name: string; text: string } | undefined;
let sentAt = 0;

export let page: Remote<PageFunctions>;

export function connectToPage(functions: KernelFunctions): void {
  page = connect(webChannel(self), functions);
}

export function publish(type: string, content: object): void {
  flush();
  page.notify("publish", type, content as Content);
}

/** Sends the text that has been gathered. Call it before any other message, so that the order is kept. */
export function flush(): void {
  if (!pending) return;
  const { name, text } = pending;
  pending = undefined;
  sentAt = Date.now();
  publish("stream", { name, text });
}

function print(name: string, values: unknown[]): void {
  if (pending?.name !== name) flush();
  if (!pending) setTimeout(flush, GATHER_MS);
  pending ??= { name, text: "" };
  pending.text += `${formatWithOptions({}, ...values)}\n`;
  // No timer fires while a cell computes.
  if (Date.now() - sentAt > GATHER_MS) flush();
}

export function captureOutput(): void {
  for (const method of ["log", "info", "debug", "dir", "table"] as const) {
    console[method] = (...values: unknown[]) => print("stdout", values);
  }
  for (const method of ["warn", "error"] as const) console[method] = (...values) => print("stderr", values);
  Reflect.set(globalThis, Symbol.for("tokenwalk.display"), (data: object) => {
    publish("display_data", { data, metadata: {} });
  });
  let reportedAt = 0;
  sendProgressTo((text, fraction) => {
    if (fraction !== 1 && Date.now() - reportedAt < PROGRESS_EVERY_MS) return;
    reportedAt = Date.now();
    flush();
    page.notify("progress", fraction === 1 ? `${text}. Checking its hash…` : text, fraction);
  });
}
