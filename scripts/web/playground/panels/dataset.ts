/** A dataset's audit, and its rows one at a time. */
import { Connection, type Failure } from "../connection.ts";
import { button, byId, errorNote, note, showProgress } from "../dom.ts";
import type { Audited } from "../jobs/dataset.ts";
import { modelOf } from "../models.ts";
import { replaceInput } from "../replace.ts";
import { state, update, watch } from "../state.ts";

const PAUSE_MS = 400;

const worker = new Connection();
const status = byId("dataset-status");
const rowInput = byId<HTMLInputElement>("row");

let dataset: File | undefined;
/** Absent while there is no report for the present file and settings. */
let audited: Audited | undefined;
/** Counts the changes of file and settings, so that an answer to earlier ones is discarded. */
let version = 0;
let needsAudit = false;
let isAuditing = false;
let pause: ReturnType<typeof setTimeout> | undefined;
let rowJson: string | undefined;
let isOpening = false;

/** Rows count from 0, as in the audit's report. */
const currentRow = () => Math.max(0, Math.min(Math.floor(rowInput.valueAsNumber) || 0, audited!.rows - 1));

async function drawRow(row: number): Promise<void> {
  const { html, json } = await worker.call("drawRow", row);
  rowJson = json;
  byId<HTMLButtonElement>("edit-row").disabled = json === undefined;
  byId("row-view").innerHTML = html;
  byId("row-view").dataset.row = String(row);
}

/** The worker reads one row at a time. Clicks during a read only change the number of the row to show next. */
async function goToRow(row: number): Promise<void> {
  rowInput.valueAsNumber = row;
  rowInput.valueAsNumber = currentRow();
  if (isOpening) return;
  isOpening = true;
  try {
    do {
      row = currentRow();
      await drawRow(row);
    } while (audited && row !== currentRow());
  } catch (error) {
    byId("row-view").replaceChildren(errorNote(error as Error));
  }
  isOpening = false;
}

async function turnTo(row: number): Promise<void> {
  await goToRow(row);
  byId("row-view").scrollIntoView();
}

/** Takes away the report, and ends an audit or the reading of a row that is under way. */
function discardAudit(): void {
  version++;
  clearTimeout(pause);
  if (isAuditing || isOpening) worker.end();
  isAuditing = false;
  audited = undefined;
  needsAudit = true;
  byId("report").replaceChildren();
  byId("rows").hidden = true;
  worker.onProgress!(`Auditing ${dataset!.name}…`);
}

async function runAudit(): Promise<void> {
  const started = version;
  needsAudit = false;
  isAuditing = true;
  const result = await worker.call("auditFile", modelOf(state.model), { ...state }, dataset!)
    .catch((failure: Failure) => failure);
  if (started !== version) return;
  isAuditing = false;
  if (!("html" in result)) return status.replaceChildren(errorNote(result, button("Try again", auditAgain)));
  audited = result;
  byId("row-view").replaceChildren();
  delete byId("row-view").dataset.row;
  status.replaceChildren();
  byId("report").innerHTML = audited.html;
  byId("rows").hidden = false;
  byId("next-worst").hidden = !audited.ranked.length;
  await goToRow(audited.ranked[0] ?? 0);
}

/** An audit starts after a pause in the typing, and only while its view is open. */
function scheduleAudit(): void {
  clearTimeout(pause);
  if (needsAudit && state.view === "dataset") pause = setTimeout(runAudit, PAUSE_MS);
}

function auditAgain(): void {
  if (!dataset) return;
  discardAudit();
  scheduleAudit();
}

export function openDataset(file: File): void {
  dataset = file;
  update({ view: "dataset" });
  auditAgain();
}

function stopAudit(): void {
  discardAudit();
  needsAudit = false;
  status.replaceChildren(note("", "", "The audit was stopped.", button("Audit again", auditAgain)));
}

function editRow(): void {
  // The row is shown as it was audited. Tools that were typed before would override its own.
  replaceInput(
    { messages: rowJson, tools: "", ending: "training", side: "chosen", view: "tokens" },
    "The row is in the editor, and so in the link.",
  );
}

export function startDataset(): void {
  worker.onProgress = (text, fraction) => showProgress(status, text, fraction, stopAudit);
  rowInput.onchange = () => turnTo(currentRow());
  byId("previous-row").onclick = () => turnTo(currentRow() - 1);
  byId("next-row").onclick = () => turnTo(currentRow() + 1);
  byId("next-worst").onclick = () => {
    const { ranked } = audited!;
    turnTo(ranked[ranked.indexOf(currentRow()) + 1] ?? ranked[0]);
  };
  byId("edit-row").onclick = editRow;
  for (const id of ["report", "row-view"]) {
    byId(id).onclick = ({ target }) => {
      const { open } = (target as HTMLElement).dataset;
      if (open) turnTo(Number(open));
    };
  }
  watch(["model", "template", "variables", "train_on", "max_length"], auditAgain);
  watch(["view"], scheduleAudit);
}
