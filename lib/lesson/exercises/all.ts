import type { Exercise } from "./checks.ts";
import { GENERATION } from "./generation.ts";
import { PROMPTS } from "./prompts.ts";
import { ROUNDING } from "./rounding.ts";
import { SERVING } from "./serving.ts";
import { TOKENS } from "./tokens.ts";
import { TOOLS } from "./tools.ts";
import { TRAINING } from "./training.ts";

export const EXERCISES: Record<string, Exercise> = {
  ...PROMPTS,
  ...TOKENS,
  ...GENERATION,
  ...TRAINING,
  ...TOOLS,
  ...SERVING,
  ...ROUNDING,
};
