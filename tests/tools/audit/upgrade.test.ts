import assert from "node:assert/strict";
import { test } from "node:test";
import { auditView } from "../../../lib/mod.ts";
import { upgradeReport } from "../../../lib/tools/audit/upgrade.ts";
import { readJson } from "../../support/command.ts";
import { ROOT } from "../../support/inputs.ts";
import { auditSource, FLAWED } from "../support.ts";

const released = (name) => readJson(ROOT, "tests/fixtures/released", name);

test("the first version's report gets its file, and each rule's rows", () => {
  const stored = released("audit.json");
  const report = upgradeReport(stored);
  assert.deepEqual(report.files, [{ name: stored.file, rows: stored.rows }]);
  assert.ok([...report.findings, ...report.examples].every(({ file }) => file === stored.file));
  for (const { rule, where } of report.summary) {
    assert.deepEqual(where[0].rows, stored.findings.filter((one) => one.rule === rule).map(({ row }) => row));
  }
  assert.deepEqual(stored, released("audit.json"));
});

test("rows with errors are counted from the findings, or given as a minimum if those are not all listed", async () => {
  const today = await auditSource(FLAWED);
  const { rows_with_errors, rows_with_warnings, ...earlier } = today;
  const upgraded = upgradeReport(earlier);
  assert.deepEqual([upgraded.rows_with_errors, upgraded.rows_with_warnings], [
    rows_with_errors,
    rows_with_warnings,
  ]);
  assert.doesNotMatch(String(auditView(earlier)), /at least/);
  const findings = earlier.findings.filter(({ row }) => row !== 4);
  assert.match(
    String(auditView({ ...earlier, findings })),
    new RegExp(`at least ${rows_with_errors - 1} of`),
  );
});

test("today's report stays as it is, and an earlier duplicate learns which row it repeats", async () => {
  const today = await auditSource([FLAWED]);
  assert.deepEqual(upgradeReport(today), today);
  const findings = today.findings.map(({ duplicate_of: _, ...finding }) => finding);
  assert.notDeepEqual(findings, today.findings);
  assert.deepEqual(upgradeReport({ ...today, findings }), today);
});
