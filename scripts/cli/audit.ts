/** `tokenwalk audit`: every row of a fine-tuning set, through the model's own template. */
import { tmpdir } from "node:os";
import { join } from "node:path";
import {
  auditPage,
  type AuditReport,
  auditText,
  type Finding,
  type OpenedRow,
  runAudit,
} from "../../lib/tools/audit/mod.ts";
import { printable } from "../../lib/core/host/mod.ts";
import { checkFoldersForWriting } from "../../lib/tools/read/mod.ts";
import { AGAINST_FLAG, auditAgainst } from "./common/against.ts";
import type { Flags, Syntax } from "./common/command.ts";
import {
  COMMON_FLAGS,
  openTokenizer,
  renderOptions,
  requireNamedModel,
  TRAIN_ON_FLAG,
  trainOn,
  wholeNumber,
} from "./common/flags.ts";
import { checkOutputs, type Draft, withDrafts } from "./common/outputs.ts";
import {
  checkOutputOutsideFolders,
  describeDropped,
  droppedPathOf,
  filesOf,
  inputsOf,
  renamesOf,
  ROW_FLAGS,
  SELECTION_FLAGS,
} from "./common/rows.ts";
import { paint, print, width, write } from "./common/streams.ts";

export const SYNTAX = {
  operands: ["[FILE…]"],
  about: `Renders, encodes and masks every row of a fine-tuning set, and reports what would spoil training.
    FILE is JSON Lines, a JSON array, Parquet, CSV, TSV or Excel, or a folder of them, with conversations or
    preference pairs in any usual shape.
    Without it, or with -, standard input is read.`,
  flags: {
    ...COMMON_FLAGS,
    ...ROW_FLAGS,
    json: { help: "Print the result as JSON, with every finding" },
    "max-length": { value: "N", help: "Where the trainer will cut each row" },
    "train-on": TRAIN_ON_FLAG,
    html: { value: "FILE", help: "Write the report as one page, with charts and token strips" },
    export: {
      value: "OUT.jsonl",
      help:
        `Write input_ids, attention_mask and labels for the model that --model names. Rows with errors, and KTO
        rows labelled false, go to OUT.dropped.jsonl instead`,
    },
    ...SELECTION_FLAGS,
    against: AGAINST_FLAG,
    threads: { value: "N", help: "How many threads to use (default: by the file's size, up to the cores)" },
  },
  exit: "0 with no error among the findings, 1 with some",
} as const satisfies Syntax;

/** There may be more findings than fit in memory, so they wait on disk for the totals that go before them. */
function spoolFindings(draft: Draft) {
  let separator = "";
  return {
    add(findings: Finding[]): void {
      const lines = findings.map((finding) => `\n    ${JSON.stringify(finding)}`);
      draft.add(separator + printable(lines.join(",")));
      separator = ",";
    },
    async print({ findings: _, ...report }: AuditReport): Promise<void> {
      const fields = Object.entries(report).map(([name, value]) =>
        `  "${name}": ${JSON.stringify(value)},\n`
      );
      await write(printable(`{\n${fields.join("")}  "findings": [`));
      for await (const chunk of draft.read()) await write(chunk);
      await print("\n  ]\n}");
    },
  };
}

export async function main(flags: Flags<typeof SYNTAX>, files: string[]): Promise<number> {
  const options = {
    ...renderOptions(flags),
    columns: renamesOf(flags.column),
    max_length: wholeNumber("--max-length", flags["max-length"]),
    train_on: trainOn(flags["train-on"]),
    threads: wholeNumber("--threads", flags.threads),
    max_findings: flags.html ? 50 : 10,
  };
  const { drop, keep } = flags;
  if (flags.export !== undefined) requireNamedModel(flags, "--export");
  else if (drop ?? keep) {
    throw new Error(`${drop ? "--drop" : "--keep"} needs --export. tokenwalk fix writes the rows.`);
  }
  const sources = inputsOf(files);
  if (flags.export) {
    checkFoldersForWriting(sources);
    checkOutputOutsideFolders(sources, flags.export);
  }
  const tokenizer = await openTokenizer(flags);
  if (flags.against !== undefined) {
    const { columns, max_length, train_on } = options;
    return auditAgainst(tokenizer, sources, flags, {
      options: renderOptions(flags),
      columns,
      max_length,
      train_on,
    });
  }
  const droppedPath = flags.export && droppedPathOf(flags.export);
  checkOutputs({ "--html": flags.html, "--export": flags.export, "The file of dropped rows": droppedPath }, [
    ...filesOf(sources),
    ...flags.template ? [flags.template] : [],
    ...Object.values(tokenizer.files),
  ]);

  return withDrafts(async (open) => {
    const page = flags.html ? open(flags.html) : undefined;
    const exported = flags.export ? open(flags.export) : undefined;
    const dropped = droppedPath ? open(droppedPath) : undefined;
    const json = flags.json ? spoolFindings(open(join(tmpdir(), "tokenwalk-findings"))) : undefined;
    let listed: Iterable<OpenedRow> = [];
    const report = await runAudit(tokenizer, sources, options, {
      onFindings: json?.add,
      export: exported && dropped && { drop, keep, write: exported.add, writeDropped: dropped.add },
      onListed: page && ((rows) => listed = rows),
    });
    page?.add(await auditPage(report, listed));
    await page?.finish();
    await dropped?.finish();
    await exported?.finish();

    if (json) await json.print(report);
    else await print(auditText(report, paint, width, "--json and --html list them all"));
    if (report.export) {
      const written = `Wrote ${report.export.written} of ${report.rows} rows to ${flags.export}.`;
      console.error(printable([written, ...describeDropped(report.export, droppedPath!)].join("\n")));
    }
    return report.summary.some(({ severity }) => severity === "error") ? 1 : 0;
  });
}
