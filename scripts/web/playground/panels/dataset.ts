/** A dataset's audit, and its rows one at a time. */
import { Connection } from "../connection.ts";
import { byId, errorNote, note, notify, showProgress } from "../dom.ts";
import type { Audited } from "../jobs/dataset.ts";
import { modelOf } from "../models.ts";
import { state, update, watch } from "../state.ts";

const worker = new Connection();
const status = byId("dataset-status");
const rowInput = byId<HTMLInputElement>("row");

let dataset: File | undefined;
let audited: Audited | undefined;
let runs = 0;
let rowJson = "";
let isOpening = false;

/** Rows count from 0, as in the audit's report. */
const currentRow = () => Math.max(0, Math.min(Math.floor(rowInput.valueAsNumber) || 0, audited!.rows - 1));

async function drawRow(row: number): Promise<void> {
  const { html, json, problem } = await worker.call("openRow", row);
  rowJson = json;
  const findings = audited!.findings.filter((finding) => finding.row === row);
  byId("row-view").innerHTML = html;
  byId("row-view").prepend(
    ...findings.map(({ severity, rule, message }) => note(severity, `${severity} ${rule}:`, message)),
  );
  if (problem && !findings.length) byId("row-view").append(errorNote(new Error(problem)));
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
    } while (row !== currentRow());
  } catch (error) {
    byId("row-view").replaceChildren(errorNote(error as Error));
  }
  isOpening = false;
}

async function turnTo(row: number): Promise<void> {
  await goToRow(row);
  byId("row-view").scrollIntoView();
}

export async function openDataset(file: File): Promise<void> {
  dataset = file;
  const run = ++runs;
  worker.end();
  update({ view: "dataset" });
  byId("report").replaceChildren();
  byId("rows").hidden = true;
  byId<HTMLButtonElement>("audit").disabled = false;
  worker.onProgress!(`Auditing ${file.name}…`);
  try {
    audited = await worker.call("auditFile", modelOf(state.model), { ...state }, file);
  } catch (error) {
    // Show no error for an audit that a newer one replaced.
    if (run === runs) status.replaceChildren(errorNote(error as Error));
    return;
  }
  status.replaceChildren();
  byId("report").innerHTML = audited.html;
  byId("rows").hidden = false;
  byId("next-finding").hidden = !audited.findings.length;
  await goToRow(0);
}

export function startDataset(): void {
  worker.onProgress = (text, fraction) => showProgress(status, text, fraction, () => worker.end());
  byId("audit").onclick = () => openDataset(dataset!);
  rowInput.onchange = () => turnTo(currentRow());
  byId("previous-row").onclick = () => turnTo(currentRow() - 1);
  byId("next-row").onclick = () => turnTo(currentRow() + 1);
  byId("next-finding").onclick = () => {
    const rows = audited!.findings.map(({ row }) => row).sort((a, b) => a - b);
    turnTo(rows.find((row) => row > currentRow()) ?? rows[0]);
  };
  byId("edit-row").onclick = () => {
    // Tools that were typed before would override the row's.
    update({ messages: rowJson, tools: "", input: "messages", view: "tokens" });
    notify("The row is in the editor, and so in the link. Undo in an editor brings back what you had typed.");
  };
  watch(["model", "template", "variables", "train_on", "max_length"], () => {
    if (byId("rows").hidden) return;
    status.replaceChildren(note("warning", "Out of date:", "The settings have changed since this audit."));
  });
}
