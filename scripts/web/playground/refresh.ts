/**
 * Answers each change of the state: first with the tokens, and after a pause in the typing with all that takes longer.
 * One task runs at a time, and only the newest waits.
 */
import { type Failure, live } from "./connection.ts";
import { button, byId, element, errorNote, note, showProgress } from "./dom.ts";
import { editors, setOwnTemplate, type Template } from "./editors/editors.ts";
import { allowDownload, chooseDefault, modelOf } from "./models.ts";
import { drawFailure, drawFindings, drawIgnored, drawProblem, failureNote } from "./panels/notes.ts";
import { drawTokens } from "./panels/tokens.ts";
import { PROMPT_FIELDS, type State, state, watch } from "./state.ts";

const PAUSE_MS = 250;
/** After these many seconds, a job shows its progress, can be replaced by a newer edit, and is stopped. */
const SECONDS = { shown: 1, replaced: 3, most: 30 };

let waiting: (() => Promise<void>) | undefined;
let isRunning = false;
let pause: ReturnType<typeof setTimeout> | undefined;
/** For each template's editor, the model that the worker has ready. */
const opened = new Map<string, string>();

async function schedule(task: () => Promise<void>): Promise<void> {
  waiting = task;
  if (isRunning) return;
  isRunning = true;
  while (waiting) {
    const next = waiting;
    waiting = undefined;
    await next().catch((failure) => waiting || drawFailure(failure));
    byId("status").replaceChildren();
  }
  isRunning = false;
  byId("result").ariaBusy = String(pause !== undefined);
}

/** Ends the worker if a job runs away. */
function guarded<T>(job: Promise<T>): Promise<T> {
  let seconds = 0;
  const clock = setInterval(() => {
    seconds++;
    if (seconds >= SECONDS.shown) showProgress(byId("status"), "Still working…", undefined, () => live.end());
    if (seconds >= SECONDS.replaced && waiting) live.end();
    if (seconds >= SECONDS.most) {
      live.end(`Stopped after ${seconds} seconds. Shorten the input, or fix the template's loops.`);
    }
  }, 1000);
  return job.finally(() => clearInterval(clock));
}

/** Loads a model's tokenizer. If that fails, gives a note to show in place of the result. */
async function open(field: Template, source: string): Promise<HTMLElement | undefined> {
  if (!live.isStarted) opened.clear();
  if (opened.get(field) === source) return;
  const model = modelOf(source);
  function download(): void {
    allowDownload(source);
    refresh();
  }
  showProgress(byId("status"), `Loading the tokenizer of ${model.name}…`, undefined, () => live.end());
  try {
    setOwnTemplate(field, await live.call("openModel", model));
    opened.set(field, source);
  } catch (error) {
    if (model.mayDownload || model.files) return errorNote(error as Error, button("Try again", refresh));
    return note(
      "warning",
      "",
      `This link uses ${model.name}, from the hub.`,
      button("Download its tokenizer", download),
    );
  } finally {
    byId("status").replaceChildren();
  }
}

async function answer(): Promise<void> {
  if (!state.model) {
    showProgress(byId("status"), "Loading the tokenizer…");
    return await chooseDefault().catch(({ name, message }) => {
      throw { name, message: `${message}\nDrop a model's tokenizer files on this page.` };
    });
  }
  const now = { ...state };
  const problem = await open("template", now.model);
  if (problem) return drawProblem(problem);
  let warnings: string[] | undefined;
  try {
    const traced = await guarded(live.call("tracePrompt", modelOf(now.model), now));
    // A model may have another template for tools.
    if (now.template === null) setOwnTemplate("template", traced.template);
    drawProblem();
    drawTokens(traced, now);
    warnings = traced.warnings;
  } catch (error) {
    if (waiting) return;
    const failure = error as Failure;
    drawFailure(failure);
    // Skip the template check, which would hit the same limit many times.
    if (/^(Abort|Range)Error$/.test(failure.name)) return drawFindings(failure);
  }
  if (waiting) return;
  pause = setTimeout(() => {
    pause = undefined;
    schedule(() => review(now, warnings));
  }, PAUSE_MS);
}

/** Without `warnings`, there was no prompt, and only the template can be checked. */
async function review(now: State, warnings?: string[]): Promise<void> {
  const model = modelOf(now.model);
  if (warnings) drawIgnored(await guarded(live.call("findNoEffect", model, now)), warnings);
  if (warnings && now.view === "compare" && !waiting) await drawComparison(now);
  if (waiting || !live.isStarted) return;
  drawFindings(
    await guarded(live.call("checkEdited", model, now, editors.template.text)).catch((failure) => failure),
  );
}

async function drawComparison(now: State): Promise<void> {
  const other = now.other_model || now.model;
  editors.other_template.highlight([]);
  const problem = await open("other_template", other);
  if (problem) return byId("diff").replaceChildren(problem);
  try {
    const { html, template, ignored } = await guarded(
      live.call("compare", modelOf(now.model), modelOf(other), now),
    );
    if (now.other_template === null) setOwnTemplate("other_template", template);
    byId("diff").innerHTML = html;
    byId("diff").prepend(
      ...ignored.map(({ side, message }) => note("warning", `Ignored by ${side}:`, message)),
    );
    if (other === now.model && now.template === now.other_template) {
      byId("diff").prepend(element("p", "quiet", "Pick another model, or edit either template."));
    }
  } catch (error) {
    byId("diff").replaceChildren(failureNote(error as Failure));
  }
}

function refresh(): void {
  clearTimeout(pause);
  pause = undefined;
  byId("result").ariaBusy = "true";
  schedule(answer);
}

export function startRefreshing(): void {
  live.onProgress = (text, fraction) => isRunning && showProgress(byId("status"), text, fraction);
  watch([...PROMPT_FIELDS, "train_on", "max_length", "other_model", "other_template"], refresh);
  watch(["view"], () => state.view === "compare" && refresh());
  refresh();
}
