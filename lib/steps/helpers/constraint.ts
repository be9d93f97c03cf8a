/** `response_format` and `tool_choice`: what they ask for, and how a reply is held to it. */
import { replyGrammar, type WantedReply } from "../../core/format/response/grammar.ts";
import type { ReplyFormat } from "../../core/format/response/learn.ts";
import { replyStartIn } from "../../core/format/response/reply.ts";
import { schemasOf } from "../../core/format/response/schema.ts";
import { checkValue, isRecord, nearMiss, quote } from "../../core/host/options.ts";
import { startMatcher } from "../../core/model/grammar.ts";
import type { Generation } from "../../core/model/loop.ts";
import { likeliest, softmax } from "../../core/model/sampling.ts";
import type { Tokenizer } from "../../core/tokenizer/tokenizer.ts";

/** As in OpenAI's API. The schema is always enforced, whatever `strict` says. */
export type ResponseFormat =
  | { type: "text" | "json_object" }
  | {
    type: "json_schema";
    json_schema: { name?: string; description?: string; schema: object; strict?: boolean | null };
  };

/** As in OpenAI's API: any reply, no call, a call of any tool, or a call of this tool. */
export type ToolChoice = "auto" | "none" | "required" | { type: "function"; function: { name: string } };

/** The tokens that the grammar ruled out at one step. Probabilities are those that they would have had without it. */
export interface ForbiddenTokens {
  count: number;
  /** Of all of them together. */
  probability: number;
  /** The likeliest of them, likeliest first. */
  candidates: { id: number; probability: number }[];
}

function schemaIn(format: ResponseFormat): WantedReply["json"] {
  checkValue("chat: response_format", format, {
    accepts: (value) => isRecord(value) && ["text", "json_object", "json_schema"].includes(format.type),
    remedy:
      '{ type: "json_schema", json_schema: { name, schema } }, { type: "json_object" } or { type: "text" }',
  });
  if (format.type !== "json_schema") return format.type === "text" ? undefined : { type: "object" };
  const schema = format.json_schema?.schema;
  checkValue("chat: response_format.json_schema.schema", schema, {
    accepts: isRecord,
    remedy: "a JSON schema",
  });
  return schema as WantedReply["json"];
}

/** What the reply is held to, if anything. With a schema and `"auto"`, the model may answer or call a tool. */
export function wantedReply(
  format: ResponseFormat | null | undefined,
  choice: ToolChoice | null | undefined,
  given: readonly object[] | null | undefined,
): WantedReply | undefined {
  const json = format == null ? undefined : schemaIn(format);
  const tools = schemasOf(given);
  if (choice == null || choice === "auto" || choice === "none") return json && { json, tools };
  const name = choice === "required" ? undefined : choice.function?.name;
  checkValue("chat: tool_choice", choice, {
    accepts: () => choice === "required" || typeof name === "string",
    remedy: '"auto", "none", "required" or { type: "function", function: { name } }',
  });
  if (!tools.size) {
    throw new TypeError("chat: tool_choice asks for a call, but there are no tools. Give tools.");
  }
  if (name === undefined) return { tools };
  if (tools.has(name)) return { tools: new Map([[name, tools.get(name)!]]) };
  const known = nearMiss(name, tools.keys()) ?? [...tools.keys()].join(" or ");
  throw new TypeError(`chat: tool_choice names ${quote(name)}, which is not in tools. Use ${known}.`);
}

export interface Constraint {
  /** Moves past the token that was chosen, and tells what was forbidden in its place. */
  advance(id: number): Promise<ForbiddenTokens>;
  dispose(): void;
}

/** Adds a last logits processor to the generation, which forbids each token that would break the grammar. */
export async function constrain(
  { decoder, settings }: Generation,
  tokenizer: Tokenizer,
  format: ReplyFormat,
  wanted: WantedReply,
  { prompt, candidates }: { prompt: string; candidates: number },
): Promise<Constraint> {
  const option = wanted.json ? "response_format" : "tool_choice";
  const refusal = (reason: string, cause?: unknown) =>
    new Error(`chat: the reply cannot be held to ${option}, because ${reason}.`, { cause });
  if (!settings.eos.length) throw refusal("no token could end it. Give eos_token_id");

  async function start() {
    const grammar = replyGrammar(format, wanted);
    return { grammar, matcher: await startMatcher(grammar, tokenizer, decoder.vocabulary, settings.eos) };
  }
  const { grammar, matcher } = await start().catch((cause) => {
    throw refusal(`${cause.message}. Change that, or leave ${option} out`, cause);
  });
  const begun = replyStartIn(prompt, format);
  if (begun && !matcher._acceptString(begun)) {
    matcher.dispose();
    throw refusal(
      `its start, ${quote(begun)}, does not fit. Remove the prefill, or write it as {"key": "value", …`,
    );
  }

  // To the grammar a control token is text, which a JSON string could hold. Only those of the format may be written.
  const written = grammar.rules + Object.values(grammar.schemas);
  const controls = tokenizer.added_tokens
    .filter(({ id, content, special }) =>
      special && !settings.eos.includes(id) && !written.includes(content)
    );
  let allowed = await matcher.getNextTokenBitmask();
  let forbidden: ForbiddenTokens;

  settings.processing.logits_processor.push((_, [scores]) => {
    for (const { id } of controls) allowed[id >> 5] &= ~(1 << (id & 31));
    const probabilities = softmax(scores);
    const removed = new Float32Array(scores.length).fill(-Infinity);
    let [count, probability] = [0, 0];
    for (let id = 0; id < scores.length; id++) {
      if (allowed[id >> 5] >> (id & 31) & 1) continue;
      removed[id] = scores[id];
      scores[id] = -Infinity;
      probability += probabilities[id];
      count++;
    }
    if (!scores.some(Number.isFinite)) {
      throw refusal(
        "every token that fits is forbidden by another option, such as min_new_tokens. Remove that",
      );
    }
    const listed = likeliest(removed, candidates).map((id) => ({ id, probability: probabilities[id] }));
    forbidden = { count, probability: Math.min(probability, 1), candidates: listed };
  });

  return {
    async advance(id) {
      if (settings.eos.includes(id)) return forbidden;
      if (!matcher.acceptToken(id)) throw refusal(`xgrammar allowed token ${id}, and then refused it`);
      allowed = await matcher.getNextTokenBitmask();
      return forbidden;
    },
    dispose: () => matcher.dispose(),
  };
}

/** A model may call a tool that only the history shows. It cannot if the tokens that mark a call are forbidden. */
export function forbidCalls({ settings }: Generation, tokenizer: Tokenizer, format: ReplyFormat): void {
  const signs = format.calls?.signs ?? [];
  const marksCall = (text: string) =>
    format.callMarkers.includes(text) && signs.some((sign) => sign.endsWith(text));
  const markers = tokenizer.added_tokens.filter(({ id, content }) =>
    marksCall(content) && !settings.eos.includes(id)
  );
  settings.processing.suppress_tokens.push(...markers.map(({ id }) => id));
}
