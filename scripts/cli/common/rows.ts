/** What the commands that read a dataset's rows share. */
import { join, sep } from "node:path";
import type { RowCounts } from "../../../lib/tools/audit/mod.ts";
import { checkRenames, filesIn, type Renames } from "../../../lib/tools/read/mod.ts";
import { checkValue, isFolder } from "../../../lib/core/host/mod.ts";
import { realPath } from "../../files.ts";
import { inputOf } from "./streams.ts";

export const ROW_FLAGS = {
  column: { value: "OWN=NAME", multiple: true, help: "Read a column under another name: question=prompt" },
  "no-template": { help: "Join a string prompt and completion as TRL does, with no chat template" },
} as const;

const RULE_FLAG = { value: "RULE", multiple: true } as const;

/** For a command that writes rows. Their values are a `RowSelection`. */
export const SELECTION_FLAGS = {
  drop: { ...RULE_FLAG, help: "Also leave out the rows on which RULE fires. RULE may be warnings" },
  keep: { ...RULE_FLAG, help: "Write the rows that RULE would leave out. RULE may be errors" },
} as const;

export const droppedPathOf = (output: string): string => `${output.replace(/\.jsonl?$/i, "")}.dropped.jsonl`;

export const countRows = (count: number): string => `${count} ${count === 1 ? "row" : "rows"}`;

/** The lines that tell how many rows each rule left out, and where they are. */
export function describeDropped({ dropped, dropped_by }: RowCounts, path: string): string[] {
  if (!dropped) return ["Dropped none."];
  return [
    `Dropped ${countRows(dropped)}, which ${path} has with the reasons:`,
    ...Object.entries(dropped_by).map(([rule, count]) => `  ${rule}: ${countRows(count)}`),
  ];
}

/** An output inside an input folder would be read as input the next time, and its rows would be doubled. */
export function checkOutputOutsideFolders(inputs: Input[], output: string): void {
  const holdsOutput = (input: Input) =>
    typeof input === "string" && isFolder(input) && realPath(output).startsWith(join(realPath(input), sep));
  const folder = inputs.find(holdsOutput);
  if (folder === undefined) return;
  throw new Error(
    `${output} is inside ${folder}, which is read as input. Choose a path outside that folder.`,
  );
}

export function renamesOf(flags: string[] = []): Renames {
  const renames = Object.fromEntries(flags.map((flag) => {
    const [, own, name] = /^(.+)=(.+)$/s.exec(flag) ?? [];
    checkValue("--column", flag, {
      accepts: () => Boolean(own),
      remedy: "OWN=NAME, such as question=prompt",
    });
    return [own, name];
  }));
  checkRenames(renames);
  return renames;
}

type Input = ReturnType<typeof inputOf>;

export const inputsOf = (files: string[]): Input[] =>
  files.length ? files.map(inputOf) : [inputOf(undefined)];

/** All that will be read, as `checkOutputs` takes it. */
export function filesOf(inputs: Input[]): (string | 0)[] {
  return inputs.flatMap((input): (string | 0)[] => {
    if (typeof input !== "string") return [0];
    return isFolder(input) ? filesIn(input) : [input];
  });
}
