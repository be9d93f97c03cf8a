/** The claims that need weights. */
import type { Messages } from "../../core/messages/messages.ts";
import { generate, type GenerateOptions } from "../../steps/generate.ts";
import type { Model } from "../../core/model/load.ts";
import type { Tokenizer } from "../../core/tokenizer/tokenizer.ts";
import { encoded, type Recipes, SERVING } from "./article.ts";

const QUESTION = [{ role: "user", content: "What is the capital of France?" }];
const BUDGET = { max_new_tokens: 24 };

async function greedy(tokenizer: Tokenizer, model: Model, options: GenerateOptions, messages?: Messages) {
  const inputs = encoded(tokenizer, SERVING, messages);
  const { sequences: [output], scores } = await generate(model, inputs, {
    ...options,
    do_sample: false,
    eos_token_id: tokenizer.eos_token_id,
    pad_token_id: tokenizer.pad_token_id,
    return_dict_in_generate: true,
  });
  const keepsPrompt = inputs.input_ids.every((id, i) => output[i] === id);
  const stops = output.at(-1) === tokenizer.eos_token_id;
  return {
    shape: [1, output.length],
    newIds: output.slice(inputs.input_ids.length),
    scores,
    keepsPrompt,
    stops,
  };
}

export const GENERATION: Recipes = {
  "generate.greedy-answer": async (tokenizer, model) => [(await greedy(tokenizer, model, BUDGET)).newIds],
  async "generate.stops-at-eos"(tokenizer, model) {
    let run = await greedy(tokenizer, model, BUDGET);
    // A reply that used up its budget shows no stop token. In that case, take a question with a short answer.
    if (!run.stops) run = await greedy(tokenizer, model, BUDGET, QUESTION);
    return [run.shape, run.keepsPrompt && run.stops];
  },
  "generate.length-budgets": async (tokenizer, model) => [
    (await greedy(tokenizer, model, { max_new_tokens: 3 })).shape,
    (await greedy(tokenizer, model, { max_length: encoded(tokenizer, SERVING).input_ids.length + 2 })).shape,
  ],
  "generate.greedy-ignores-temperature": async (tokenizer, model) => [
    (await greedy(tokenizer, model, { ...BUDGET, temperature: 5 })).newIds,
  ],
  "generate.dict-and-scores": async (tokenizer, model) => [
    (await greedy(tokenizer, model, { ...BUDGET, output_scores: true })).scores?.length,
  ],
};
