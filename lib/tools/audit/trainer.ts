/**
 * What TRL 1.20 would do with the rows, and the settings under which it trains what the audit counted. By default it
 * keeps the first 1,024 tokens of a row, and trains every token of a `messages` row, the prompt's too.
 */
import { advice } from "../../core/host/environment.ts";
import { describeTemplate } from "../../core/jinja/render.ts";
import { getChatTemplate } from "../../steps/render.ts";
import { diagnose, type RowDiagnostic } from "./rules.ts";
import { countTrained, type Job, placeOf, rangeOf, type Sample } from "./sample.ts";

export const TRAINER = "TRL 1.20";
/** The default of `max_length` in `SFTConfig`, `DPOConfig` and `KTOConfig`. It applies to token IDs as well. */
export const TRAINER_MAX_LENGTH = 1024;

/** One trainer, the file to give it, and its settings. */
export interface TrainerSetup {
  trainer: "SFT" | "DPO" | "KTO";
  /** `export` is what `--export` writes, and `rows` is the dataset, as it is or as `fix` writes it. */
  dataset: "export" | "rows";
  /** Keyword arguments for the trainer's config, such as `SFTConfig`. Null is Python's `None`. */
  config: { max_length: number | null; truncation_mode?: "keep_end"; assistant_only_loss?: true };
  /** How training still differs from the report. */
  caveats: string[];
}

export interface TrainerAdvice {
  name: string;
  /** How many rows its default settings would cut, and how many they would train whole, prompt and all. */
  rows_cut_by_default: number;
  rows_trained_whole_by_default: number;
  setups: TrainerSetup[];
}

/** With `max_length`, the user has said where the trainer cuts, and the rules about that apply instead. */
export function checkDefaultCut(sample: Sample): RowDiagnostic[] {
  const { ids, labels, job } = sample;
  if (job.max_length !== null || ids.length <= TRAINER_MAX_LENGTH) return [];
  const [trained, lost] = [countTrained(labels), countTrained(labels.slice(TRAINER_MAX_LENGTH))];
  if (!lost) return [];
  const message = `The row has ${ids.length} tokens. By default ${TRAINER} keeps the first ` +
    `${TRAINER_MAX_LENGTH}, which loses ${lost === trained ? "all" : lost} of its ${trained} trained ones.`;
  return [diagnose("trainer-cuts-reply", message, rangeOf(sample, TRAINER_MAX_LENGTH))];
}

/** TRL reads no flags such as `weight: 0`. It leaves a reply out only if that is inside the `prompt` column. */
export function checkIgnoredFlags(sample: Sample): RowDiagnostic[] {
  const { messages, trained, prompt_length = 0 } = sample.conversation;
  const index = messages.findIndex(({ role }, i) =>
    role === "assistant" && i >= prompt_length && trained[i] !== true
  );
  if (index < 0) return [];
  const message = `A flag leaves messages[${index}], or a part of it, out of training. ` +
    `${TRAINER} reads no flags, and trains all of it.`;
  return [diagnose("trainer-ignores-flags", message, placeOf(sample, index))];
}

/** What the advice needs to know of the whole set. */
export interface DatasetFacts {
  /** How many rows have each shape. */
  shapes: Record<string, number>;
  labelledRows: number;
  hasDocuments: boolean;
  rowsOver(length: number): number;
  hasFired(rule: RowDiagnostic["rule"]): boolean;
}

/** TRL reads these shapes as they are. `fix` writes the others as `messages`. */
const TRL_SHAPES = ["messages", "prompt/completion", "preference"];
const STORAGE_RULES = [
  "stored-row-fails",
  "stored-row-differs",
  "stored-for-own-trainer",
  "role-renamed",
  "joined-without-template",
] as const;

/** What TRL does otherwise than the audit did, whichever trainer tokenizes the rows. */
function commonCaveats(job: Job, facts: DatasetFacts): string[] {
  const { now: _, chat_template, ...variables } = job.options;
  const names = Object.keys(variables).filter((name) => variables[name] != null);
  const needsFix = Object.keys(facts.shapes).some((shape) => !TRL_SHAPES.includes(shape)) ||
    Object.keys(job.columns).length > 0 || STORAGE_RULES.some(facts.hasFired);
  const caveats: [applies: unknown, text: string][] = [
    [
      needsFix && !job.joinsText,
      "TRL does not read these rows as the audit did. " +
      advice("Write them out with tokenwalk fix.", "Store them as plain messages."),
    ],
    [chat_template && !job.joinsText, "Set the tokenizer's chat_template to the template that was audited."],
    [names.length, `Each row must carry what the audit was given for all rows: ${names.join(", ")}.`],
    [
      job.train_on === "last",
      "TRL has no setting that trains only the last reply. " +
      advice("Use tokenwalk fix --completions.", "Store each row as a prompt and a completion."),
    ],
    [facts.hasDocuments, "TRL gives the template no documents column. Move it into chat_template_kwargs."],
    [
      job.tokenizer.like === "file" && facts.hasFired("python-ids-differ"),
      "TRL gives other IDs to the rows that python-ids-differ lists.",
    ],
    [job.sanitize, "TRL encodes control tokens in the data as control tokens."],
    [
      facts.hasFired("trainer-ignores-flags"),
      "TRL also trains the replies that trainer-ignores-flags lists.",
    ],
  ];
  return caveats.filter(([applies]) => applies).map(([, text]) => text);
}

/** `SFTTrainer` on the rows themselves. It masks by the columns or by the template, and neither is the audit's mask. */
function supervisedSetup(
  job: Job,
  facts: DatasetFacts,
  hasMessages: boolean,
  setup: TrainerSetup,
): TrainerSetup {
  if (job.joinsText) return setup;
  if (!hasMessages) {
    const caveat = "TRL also trains what the template writes after a reply's stop token, such as a newline.";
    return { ...setup, caveats: [...setup.caveats, caveat] };
  }
  const caveats = [...setup.caveats];
  if (!describeTemplate(getChatTemplate(job.tokenizer, job.options)).hasGeneration) {
    caveats.push(
      "The template has no {% generation %} block. TRL uses its own version of a template that it knows, " +
        "whose tokens may differ, and refuses any other.",
    );
  }
  if (facts.shapes["prompt/completion"]) caveats.push("TRL takes one shape in a file, and this has several.");
  return { ...setup, config: { ...setup.config, assistant_only_loss: true }, caveats };
}

export function adviseTrainer(job: Job, facts: DatasetFacts): TrainerAdvice {
  const { preference: pairs = 0, "prompt/completion": completions = 0, text = 0, ...others } = facts.shapes;
  const messageRows = Object.values(others).reduce((sum, rows) => sum + rows, 0);
  const { max_length, tokenizer } = job;
  const cutsLeft = max_length !== null && tokenizer.truncation_side === "left";
  const onRows: Omit<TrainerSetup, "trainer"> = {
    dataset: "rows",
    config: { max_length, ...cutsLeft && { truncation_mode: "keep_end" } },
    caveats: commonCaveats(job, facts),
  };

  const setups: TrainerSetup[] = [];
  if (messageRows + completions + text) {
    // The export has its labels, and is cut already.
    setups.push({ trainer: "SFT", dataset: "export", config: { max_length: null }, caveats: [] });
    // SFTTrainer reads no label, so it would learn the replies that are labelled false.
    if (facts.labelledRows) setups.push({ trainer: "KTO", ...onRows, config: { max_length } });
    else setups.push(supervisedSetup(job, facts, messageRows > 0, { trainer: "SFT", ...onRows }));
  }
  if (pairs) setups.push({ trainer: "DPO", ...onRows });
  return {
    name: TRAINER,
    rows_cut_by_default: facts.rowsOver(TRAINER_MAX_LENGTH),
    rows_trained_whole_by_default: facts.labelledRows ? 0 : messageRows,
    setups,
  };
}
