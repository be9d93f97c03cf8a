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
export { loadTokenizer, type TokenizerOptions } from "./tokens/load.ts";
export { saveTokenizer } from "./tokens/save.ts";
export type { Tokenizer } from "./tokens/tokenizer.ts";
export { encode, type EncodeOptions, type Encoding } from "./tokens/encode.ts";
export { decode, type DecodeOptions, type DecodeStream, decodeStream } from "./tokens/decode.ts";
export { convertIdsToTokens, convertTokensToIds, tokenize } from "./tokens/lookup.ts";
export type { IntTensor } from "./tokens/tensor.ts";
