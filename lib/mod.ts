export { loadModel, type Model, type ModelOptions } from "./model/load.ts";
export {
  generate,
  type GenerateOptions,
  type GenerateOutput,
  generateSteps,
  type ModelInputs,
  type Step,
  type StepOptions,
} from "./model/generate.ts";
export { probabilities, type SamplingOptions } from "./model/sampling.ts";
export { tokenLoss } from "./model/loss.ts";
