import { Buffer } from "node:buffer";
import { join } from "node:path";
import { parseJson } from "../../lib/core/jinja/json.ts";
import { runAudit } from "../../lib/tools/audit/audit.ts";
import { fix } from "../../lib/tools/fix/fix.ts";
import { qwen } from "../support/chat.ts";
import { ROOT } from "../support/inputs.ts";

export const FLAWED = join(ROOT, "data/samples/flawed.jsonl");
export const fixture = (name) => join(ROOT, "tests/fixtures/dataset", name);

export const jsonLines = (rows) => rows.map((row) => `${JSON.stringify(row)}\n`).join("");

export async function* streamOf(data, chunkSize = 2 ** 16) {
  const bytes = Buffer.from(data);
  for (let at = 0; at < bytes.length; at += chunkSize) yield bytes.subarray(at, at + chunkSize);
}

/** Python writes and reads NaN, which JSON.parse refuses. */
const parseLine = (line) => line.includes(":NaN") ? parseJson(line) : JSON.parse(line);
const rowsOf = (text) => text.split("\n").filter(Boolean).map(parseLine);

/** The report, with the rows of the export's two files as `exported` and `droppedRows`. */
export async function exportSource(source, { tokenizer = qwen, drop, keep, ...options } = {}) {
  let [written, dropped] = ["", ""];
  const report = await runAudit(tokenizer, source, options, {
    export: { drop, keep, write: (lines) => written += lines, writeDropped: (lines) => dropped += lines },
  });
  return { ...report, exported: rowsOf(written), droppedRows: rowsOf(dropped) };
}

/** The same with every row that can be encoded, so that a test can look at the tokens of a faulty one. */
export const auditSource = (source, options) =>
  exportSource(source, { keep: ["errors", "media-not-audited"], ...options });

export const exportRows = (rows, options) => exportSource(streamOf(jsonLines(rows)), options);
export const auditText = (text, options) => auditSource(streamOf(text), options);
export const auditRows = (rows, options) => auditText(jsonLines(rows), options);
export const rulesOf = ({ summary }) => summary.map(({ rule }) => rule);

/** Runs `fix`, and gives its report with the rows of both of its files. */
export async function fixSource(source, { tokenizer = qwen, ...options } = {}) {
  const { output, dropped_output, ...report } = await fix(tokenizer, source, options);
  const text = await output.text();
  return { ...report, text, rows: rowsOf(text), droppedRows: rowsOf(await dropped_output.text()) };
}

export const fixRows = (rows, options) => fixSource(streamOf(jsonLines(rows)), options);
