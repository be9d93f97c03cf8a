/** Generates a reply one token per call, so that the page can pause between tokens. */
import { generateSteps, type Model, type Step } from "../../../../lib/mod.ts";
import { parseReply } from "../../../../lib/steps/helpers/read-reply.ts";
import { replyStream } from "../../../../lib/steps/helpers/reply-text.ts";
import { encodeForReply } from "../../../../lib/steps/helpers/deliver.ts";
import { stringifyJson } from "../../../../lib/core/jinja/mod.ts";
import { nameOf } from "../../../../lib/view/generation.ts";
import { type Choice, loadChoice } from "../../page/models.ts";
import type { State } from "../state.ts";
import { readEditor, readState } from "./prompt.ts";
import { type ModelSource, tokenizerOf } from "./tokenizers.ts";

const NEW_TOKENS = 512;
const OF_SAMPLING =
  /^(temperature|seed|top_k|top_p|min_p|\w+_penalty|logit_bias|stop|stop_sequences|response_format|options)$/;

let weights: Model;
let reply: ReturnType<typeof write> | undefined;

export async function loadWeights(choice: Choice): Promise<void> {
  weights = await loadChoice(choice);
}

async function* write(model: ModelSource, state: State) {
  const tokenizer = await tokenizerOf(model);
  const ending = state.ending === "prefill" ? "prefill" : "serving";
  const { conversation, options, max_tokens } = readState(tokenizer, { ...state, ending });
  const { prompt, inputs } = encodeForReply("Generation", tokenizer, conversation, options);

  const temperature = Number(state.temperature);
  const sampling = temperature
    ? { do_sample: true, temperature, seed: Number(state.seed) }
    : { do_sample: false };
  const settings = { ...sampling, tokenizer, max_new_tokens: max_tokens ?? NEW_TOKENS, candidates: 8 };
  const stream = replyStream(tokenizer, ending === "prefill" ? inputs.input_ids : [], false);

  function parse(text: string, last: Step) {
    const { message, problems } = parseReply(tokenizer, text, last, {
      ...options,
      prefix: prompt.text,
      tools: options.tools ?? conversation.tools,
    });
    return { message: stringifyJson(message, 2), problems: problems.map(({ message }) => message) };
  }

  let written = "";
  for await (const step of generateSteps(weights, inputs, settings)) {
    const text = stream.push(step.id) + (step.stop ? stream.end() : "");
    written += text;
    const isListed = step.candidates.some(({ id }) => id === step.id);
    const candidates = [...step.candidates, ...isListed ? [] : [step]]
      .map(({ id, probability }) => ({ id, probability, name: nameOf(tokenizer, id) }));
    const special = tokenizer.added_tokens.some(({ id, special }) => special && id === step.id);
    yield { ...step, text, special, candidates, parsed: step.stop && parse(written, step) };
  }
}

/** Starts a reply. Gives the request's fields that a server would apply and the playground ignores. */
export async function beginReply(model: ModelSource, state: State): Promise<string[]> {
  await reply?.return();
  reply = write(model, state);
  return Object.keys(readEditor<object>(state, "messages")!).filter((field) => OF_SAMPLING.test(field));
}

export async function nextToken() {
  const { value } = await reply!.next();
  if (!value) throw new Error("The model wrote nothing. Give it room, with max_tokens above 0.");
  return value;
}

export type NewToken = Awaited<ReturnType<typeof nextToken>>;
