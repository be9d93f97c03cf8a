/** `tokenwalk fix`: a fine-tuning set, written again as plain conversations. */
import { rulesToDrop } from "../../lib/tools/audit/drop.ts";
import { type FixReport, runFix } from "../../lib/tools/fix/fix.ts";
import { type RuleName, RULES } from "../../lib/tools/audit/rules.ts";
import { checkValue, printable } from "../../lib/core/host/options.ts";
import type { Flags, Syntax } from "./common/command.ts";
import {
  COMMON_FLAGS,
  openTokenizer,
  renderOptions,
  TRAIN_ON_FLAG,
  trainOn,
  wholeNumber,
} from "./common/flags.ts";
import { checkOutputs, withDrafts } from "./common/outputs.ts";
import { DROP_FLAG, filesOf, inputsOf, renamesOf, ROW_FLAGS } from "./common/rows.ts";
import { print, printJson } from "./common/streams.ts";

export const SYNTAX = {
  operands: ["[FILE…]"],
  about:
    `Writes a fine-tuning set again as the plain conversations that TRL and axolotl load: parts joined, tool
    arguments parsed, roles and reasoning under the names that the model's template reads, and other columns kept.
    Files are read as by audit, and are never changed. Rows that are left out go, with the reason, to a file
    beside the output: CLEAN.dropped.jsonl.`,
  flags: {
    output: { value: "CLEAN.jsonl", help: "The file to write" },
    "split-replies": { help: "Make one row for each trained reply, in which only that reply is trained" },
    completions: { help: "Split likewise, into the prompt and completion columns that TRL's masks follow" },
    drop: {
      ...DROP_FLAG,
      help: "Leave out the rows on which RULE fires once they are mended. It may be errors",
    },
    dedupe: { help: "Leave out each row that repeats an earlier one" },
    column: ROW_FLAGS.column,
    ...COMMON_FLAGS,
    "max-length": { value: "N", help: "Where the trainer will cut each row, for the rules about length" },
    "train-on": TRAIN_ON_FLAG,
  },
  exit: "0 once the files are written",
} as const satisfies Syntax;

const rows = (count: number) => `${count} ${count === 1 ? "row" : "rows"}`;

function describe(report: FixReport, output: string, droppedPath: string): string {
  const { read, added, written, dropped, dropped_by, remaining, notices } = report;
  const left = Object.entries(remaining).map(([rule, count]) =>
    `  ${rule} (${RULES[rule as RuleName].severity}): ${rows(count)}`
  );
  return [
    `Read ${rows(read)}${added ? `, and split them into ${read + added}` : ""}.`,
    `Wrote ${rows(written)} to ${output}.`,
    dropped ? `Dropped ${rows(dropped)}, which ${droppedPath} has with the reasons:` : "Dropped none.",
    ...Object.entries(dropped_by).map(([rule, count]) => `  ${rule}: ${rows(count)}`),
    ...left.length ? ["\nNot mended. audit shows them, and --drop leaves them out:", ...left] : [],
    ...notices.map(({ rows: count, message }) => `\nIn ${rows(count)}: ${message}`),
  ].join("\n");
}

export async function main(flags: Flags<typeof SYNTAX>, files: string[]): Promise<number> {
  const { output } = flags;
  if (output === undefined) throw new Error("Name the file to write: --output CLEAN.jsonl.");
  checkValue("--output", output, {
    accepts: () => !/\.(gz|zst|parquet|csv|tsv)$/i.test(output),
    remedy: "a name that ends in .jsonl, since the file is JSON Lines",
  });
  const droppedPath = `${output.replace(/\.jsonl?$/i, "")}.dropped.jsonl`;
  const options = {
    split: flags["split-replies"] || flags.completions,
    completions: flags.completions,
    dedupe: flags.dedupe,
    drop: rulesToDrop(flags.drop),
    columns: renamesOf(flags.column),
    render: renderOptions(flags),
    audit: {
      max_length: wholeNumber("--max-length", flags["max-length"]),
      train_on: trainOn(flags["train-on"]),
    },
  };
  const sources = inputsOf(files);
  const tokenizer = await openTokenizer(flags);
  checkOutputs({ "--output": output, "The file of dropped rows": droppedPath }, [
    ...filesOf(sources),
    ...flags.template ? [flags.template] : [],
    ...Object.values(tokenizer.files),
  ]);

  const report = await withDrafts(async (open) => {
    const [kept, dropped] = [open(output), open(droppedPath)];
    const report = await runFix(tokenizer, sources, options, { kept: kept.add, dropped: dropped.add });
    await dropped.finish();
    await kept.finish();
    return report;
  });
  if (flags.json) await printJson({ ...report, output, dropped_output: droppedPath });
  else await print(printable(describe(report, output, droppedPath)));
  return 0;
}
