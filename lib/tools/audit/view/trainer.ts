/** The report's advice on training, in words. */
import { advice } from "../../../core/host/environment.ts";
import { count } from "../../../core/jinja/limits.ts";
import { TRAINER_MAX_LENGTH, type TrainerAdvice, type TrainerSetup } from "../trainer.ts";
import { counted } from "./words.ts";

export interface TrainerWords {
  title: string;
  /** What the trainer's default settings would do to these rows. Empty if they do no harm. */
  defaults: string;
  setups: { lead: string; code: string; caveats: string[] }[];
}

function pythonValue(value: unknown): string {
  if (value === null) return "None";
  return value === true ? "True" : JSON.stringify(value);
}

function describeSetup({ trainer, dataset, config, caveats }: TrainerSetup): TrainerWords["setups"][number] {
  const file = dataset === "export"
    ? advice("the file that --export writes", "a file of these token IDs and labels")
    : "the rows themselves";
  const outcome = caveats.length ? "comes nearest to this report" : "matches this report";
  const settings = Object.entries(config).map(([name, value]) => `${name}=${pythonValue(value)}`);
  return {
    lead: `On ${file}, ${trainer}Trainer ${outcome} with`,
    code: `${trainer}Config(${settings.join(", ")})`,
    caveats,
  };
}

export function trainerWords(advice: TrainerAdvice): TrainerWords {
  const { name, rows_cut_by_default: cut, rows_trained_whole_by_default: whole } = advice;
  const harms = [
    cut && `cuts ${counted(cut, "row")} to ${count(TRAINER_MAX_LENGTH)} tokens`,
    whole && `trains ${counted(whole, "row")} whole, the prompt as well as the replies`,
  ].filter(Boolean);
  return {
    title: `Training with ${name}`,
    defaults: harms.length ? `By default it ${harms.join(", and ")}.` : "",
    setups: advice.setups.map(describeSetup),
  };
}
