/** `tokenwalk fix`: rewrites a fine-tuning set as plain conversations. */
import { checkValue, printable } from "../../lib/core/host/mod.ts";
import { type RuleName, RULES } from "../../lib/tools/audit/mod.ts";
import { type FixOptions, type FixReport, movedToTop, runFix } from "../../lib/tools/fix/mod.ts";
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
  countRows,
  describeDropped,
  droppedPathOf,
  filesOf,
  inputsOf,
  renamesOf,
  ROW_FLAGS,
  SELECTION_FLAGS,
} from "./common/rows.ts";
import { print, printJson } from "./common/streams.ts";

export const SYNTAX = {
  operands: ["[FILE…]"],
  about:
    `Rewrites a fine-tuning set as the plain conversations that TRL and axolotl load, for the model that --model
    names. Parts are joined, tool arguments are parsed, and roles and reasoning get the names that the model's
    template reads. Other columns are kept. Files are read as by audit, and are never changed. A row that still has
    an error goes, with the reason, to a file beside the output: CLEAN.dropped.jsonl.`,
  flags: {
    output: { value: "CLEAN.jsonl", help: "The file to write" },
    "split-replies": { help: "Make one row for each trained reply, in which only that reply is trained" },
    completions: { help: "Split likewise, into the prompt and completion columns that TRL's masks follow" },
    ...SELECTION_FLAGS,
    dedupe: { help: "Leave out each row that repeats an earlier one" },
    column: ROW_FLAGS.column,
    "no-template": {
      help: "Keep a string prompt and completion as strings, which TRL joins with no template",
    },
    ...COMMON_FLAGS,
    "max-length": { value: "N", help: "Where the trainer will cut each row, for the rules about length" },
    "train-on": TRAIN_ON_FLAG,
  },
  exit: "0 once the files are written",
} as const satisfies Syntax;

function describe(report: FixReport, output: string, droppedPath: string): string {
  const { read, added, written, notices } = report;
  const remaining = Object.entries(report.remaining).map(([rule, count]) =>
    `  ${rule} (${RULES[rule as RuleName].severity}): ${countRows(count)}`
  );
  return [
    `Read ${countRows(read)}${added ? `, and split them into ${read + added}` : ""}.`,
    `Wrote ${countRows(written)} to ${output}.`,
    ...describeDropped(report, droppedPath),
    ...remaining.length ? ["\nStill in the written rows. audit shows them, and --drop leaves them out:"] : [],
    ...remaining,
    ...notices.map(({ rows, message }) => `\nIn ${countRows(rows)}: ${message}`),
  ].join("\n");
}

function readOptions(flags: Flags<typeof SYNTAX>): FixOptions {
  return {
    ...renderOptions(flags),
    split_replies: flags["split-replies"],
    completions: flags.completions,
    dedupe: flags.dedupe,
    drop: flags.drop,
    keep: flags.keep,
    columns: renamesOf(flags.column),
    max_length: wholeNumber("--max-length", flags["max-length"]),
    train_on: trainOn(flags["train-on"]),
  };
}

function filled(draft: Draft, chunks: Iterable<Uint8Array>): Draft {
  const decoder = new TextDecoder();
  for (const chunk of chunks) draft.add(decoder.decode(chunk, { stream: true }));
  return draft;
}

export async function main(flags: Flags<typeof SYNTAX>, files: string[]): Promise<number> {
  const { output } = flags;
  if (output === undefined) throw new Error("Name the file to write: --output CLEAN.jsonl.");
  checkValue("--output", output, {
    accepts: () => !/\.(gz|zst|parquet|csv|tsv|xlsx?|ods)$/i.test(output),
    remedy: "a name that ends in .jsonl, since the file is JSON Lines",
  });
  const droppedPath = droppedPathOf(output);
  const options = readOptions(flags);
  const sources = inputsOf(files);
  requireNamedModel(flags, "fix");
  const tokenizer = await openTokenizer(flags);
  checkOutputs({ "--output": output, "The file of dropped rows": droppedPath }, [
    ...filesOf(sources),
    ...flags.template ? [flags.template] : [],
    ...Object.values(tokenizer.files),
  ]);
  checkOutputOutsideFolders(sources, output);

  const report = await withDrafts(async (open) => {
    const kept = open(output);
    const dropped = open(droppedPath);
    const outputs = { write: kept.add, writeDropped: dropped.add };
    const { report, lateRows } = await runFix(tokenizer, sources, options, outputs);
    const ordered = lateRows.length ? filled(open(output), movedToTop(kept.read, lateRows)) : kept;
    await dropped.finish();
    await ordered.finish();
    return report;
  });
  if (flags.json) await printJson({ ...report, output, dropped_output: droppedPath });
  else await print(printable(describe(report, output, droppedPath)));
  return 0;
}
