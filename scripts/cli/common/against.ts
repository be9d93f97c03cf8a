/** `tokenwalk audit --against`: a dataset's rows beside the tokens that a trainer really made of them. */
import type { RenderOptions } from "../../../lib/core/format/mod.ts";
import {
  batchesOf,
  type DatasetSources,
  openFiles,
  parseRow,
  prepareRow,
  type Renames,
} from "../../../lib/tools/read/mod.ts";
import { optionsForRow } from "../../../lib/tools/audit/mod.ts";
import { isRecord } from "../../../lib/core/host/mod.ts";
import {
  type AgainstReport,
  compareRows,
  type Group,
  type OurRow,
  readTokens,
  traceOf,
} from "../../../lib/tools/compare/mod.ts";
import { readConversation } from "../../../lib/steps/conversation.ts";
import type { TrainOn } from "../../../lib/steps/mask.ts";
import { getChatTemplate } from "../../../lib/steps/render.ts";
import { describeTemplate } from "../../../lib/core/jinja/mod.ts";
import type { Tokenizer } from "../../../lib/core/tokenizer/mod.ts";
import { describeDifference } from "./foreign.ts";
import { inputOf, paint, print, printJson } from "./streams.ts";

export const AGAINST_FLAG = {
  value: "FILE",
  help: "Compare with a trainer's input_ids and labels (JSON Lines or Parquet), in place of the checks",
} as const;

interface Settings {
  options: RenderOptions;
  columns: Renames;
  max_length?: number;
  train_on: TrainOn;
}

/** A row that cannot be read gives the reason, with its place. A file with no row to compare is an error. */
async function* readEach<T>(sources: DatasetSources, columns: Renames, read: (row: unknown) => T) {
  const { name, files } = openFiles(sources);
  let [usable, problem] = [0, ""];
  for await (const { file, rows } of batchesOf(files, columns)) {
    for (const row of rows) {
      let result: T | string;
      try {
        result = read(parseRow(row));
        usable++;
      } catch (error) {
        result = `${file}${row.line ? `, line ${row.line}` : ""}: ${(error as Error).message}`;
        problem ||= result;
      }
      yield result;
    }
  }
  if (!usable) throw new Error(problem ? `No row could be compared. ${problem}` : `${name} has no rows.`);
}

function describeGroup({ count, rows, ...example }: Group, total: number): string {
  const listed = rows.slice(0, 10).join(", ") + (count > 10 ? ", …" : "");
  const [title, detail, remedy] = describeDifference(example).split("\n");
  const where = `  In ${count} of ${total} rows: ${listed}.`;
  return [title, where, example.detail && `  Row ${rows[0]}: ${detail.trim()}`, remedy].filter(Boolean).join(
    "\n",
  );
}

function verdict({ rows, their_rows, same, without_labels }: AgainstReport): string {
  const unlabelled = without_labels
    ? ` ${without_labels} of theirs have no labels, so only IDs were compared.`
    : "";
  return `${same} of ${rows} rows are the same in their file, which has ${their_rows}.${unlabelled}`;
}

export async function auditAgainst(
  tokenizer: Tokenizer,
  sources: DatasetSources,
  flags: { against?: string; json: boolean; html?: string; export?: string },
  { options: given, columns, max_length, train_on }: Settings,
): Promise<number> {
  if (flags.html ?? flags.export) {
    throw new Error("--against writes no --html or --export. Run those by themselves.");
  }
  const against = inputOf(flags.against);
  if ([sources].flat().includes(against) && typeof against !== "string") {
    throw new Error("Standard input can be read only once. Save it to a file.");
  }
  const { literals } = describeTemplate(getChatTemplate(tokenizer, given));
  const shared = { now: new Date(), train_on, ...max_length && { max_length, truncation: true } };

  const ours = readEach(sources, columns, (row): OurRow => {
    const conversation = readConversation(prepareRow(row, columns, given.chat_template), {
      roles: literals,
      as_stored: true,
    });
    if (conversation.rejected) {
      throw new Error("It is a preference pair, and --against compares conversations.");
    }
    const request = { conversation, options: { ...shared, ...optionsForRow(given, conversation) } };
    return { request, traced: traceOf(tokenizer, request) };
  });
  const theirs = readEach(against, {}, (row) => {
    if (!isRecord(row) || (row.input_ids ?? row.tokens) == null) throw new Error("The row has no input_ids.");
    if (row.seq_lengths) throw new Error("The row is packed. Save the rows with packing=False.");
    return readTokens(tokenizer, row);
  });
  const report = await compareRows(tokenizer, ours, theirs);

  if (flags.json) {
    await printJson({ format: 1, model: tokenizer.name_or_path, against: flags.against, ...report });
  } else {
    const total = Math.max(report.rows, report.their_rows);
    await print(
      [...report.summary.map((group) => describeGroup(group, total)), paint("bold", verdict(report))].join(
        "\n\n",
      ),
    );
  }
  return report.summary.some(({ severity }) => severity === "error") ? 1 : 0;
}
