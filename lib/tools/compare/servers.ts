/** The kinds of server, and how each can be made to tell what it does with a request. */
import { checkOptions, checkValue, isRecord, POSITIVE, quote, TEXT } from "../../core/host/options.ts";
import { connect, type Connection, ReplyError } from "./http.ts";

export type Body = Record<string, unknown>;

/** What the server reports of a request. Each kind gives only some of these. */
export interface ServerAnswer {
  prompt?: string;
  tokens?: number[];
  count?: number;
  template?: string;
}

export interface Server {
  kind: "llama.cpp" | "Ollama" | "vLLM" | "OpenAI-style";
  url: string;
  /** What a comparison with it cannot show. */
  caveat: string | null;
  /** Sends a chat request. Any server but llama.cpp may generate one token for it. */
  ask(body: Body): Promise<ServerAnswer>;
}

const isText = (value: unknown): value is string => typeof value === "string";
const isCount = (value: unknown): value is number => Number.isSafeInteger(value) && Number(value) > 0;
const isIds = (value: unknown): value is number[] =>
  Array.isArray(value) && value.length > 0 && value.every((id) => Number.isSafeInteger(id) && id >= 0);

function field<T>(reply: Body, path: string, accepts: (value: unknown) => value is T): T {
  const value = path.split(".").reduce((holder, key) => Object(holder)[key], reply as unknown);
  if (accepts(value)) return value;
  throw new ReplyError(`The server gave a strange reply: its ${path} is missing, or not of the right kind.`);
}

/** A question that only some servers understand. A time-out or a failed connection is still an error. */
async function probe({ call }: Connection, path: string, body?: object): Promise<Body> {
  try {
    return await call(path, body);
  } catch (error) {
    if (error instanceof ReplyError) return {};
    throw error;
  }
}

async function askLlamaCpp({ call, root }: Connection, body: Body): Promise<ServerAnswer> {
  const prompt = field(await call(`${root}/apply-template`, body), "prompt", isText);
  const asked = { model: body.model, content: prompt, add_special: true, parse_special: true };
  return { prompt, tokens: field(await call(`${root}/tokenize`, defined(asked)), "tokens", isIds) };
}

const defined = (body: Body): Body =>
  Object.fromEntries(Object.entries(body).filter(([, one]) => one !== undefined));

/** OpenAI's reasoning models refuse the older name `max_tokens`, so a body that has the newer one keeps it. */
function forOneToken(body: Body): Body {
  const name = body.max_completion_tokens == null ? "max_tokens" : "max_completion_tokens";
  const kept = Object.entries(body).filter(([key]) =>
    !/^(stream_options|(max|min)_\w*tokens|n_predict|n)$/.test(key)
  );
  return { ...Object.fromEntries(kept), stream: false, [name]: 1 };
}

async function askForCount({ call, api }: Connection, body: Body): Promise<ServerAnswer> {
  const ask = (more?: Body) => call(`${api}/chat/completions`, { ...forOneToken(body), ...more });
  let reply = await ask();
  // TabbyAPI counts only with this option, which OpenAI refuses in a request that does not stream.
  if (reply.usage == null) reply = await ask({ stream_options: { include_usage: true } });
  return { count: field(reply, "usage.prompt_tokens", isCount) };
}

/** Ollama's own endpoint refuses content parts, and arguments in a string. Its OpenAI-style one needs the latter. */
function isOpenAiStyle({ messages, reasoning_effort, reasoning }: Body): boolean {
  return reasoning_effort != null || isRecord(reasoning) ||
    (messages as Body[]).some(({ content, tool_calls }) =>
      Array.isArray(content) || (Array.isArray(tool_calls) && isText(tool_calls[0]?.function?.arguments))
    );
}

/** Ollama's OpenAI-style endpoint knows neither `think` nor `max_completion_tokens`. */
function forOllamaV1({ think, max_completion_tokens: _, ...body }: Body): Body {
  const effort = think === false ? "none" : think === true ? "medium" : think;
  return defined({ ...forOneToken(body), reasoning_effort: effort ?? body.reasoning_effort });
}

async function askOllama(connection: Connection, body: Body): Promise<ServerAnswer> {
  const { call, root } = connection;
  const [path, request, counted] = isOpenAiStyle(body)
    ? ["/v1/chat/completions", forOllamaV1(body), "usage.prompt_tokens"]
    : [
      "/api/chat",
      { ...body, stream: false, options: { ...body.options as Body, num_predict: 1 } },
      "prompt_eval_count",
    ];
  const rendered = await call(root + path, { ...request, _debug_render_only: true });
  const prompt = field(rendered, "_debug_info.rendered_template", isText);
  const count = field(await call(root + path, request), counted, isCount);
  const { template } = await probe(connection, `${root}/api/show`, { model: body.model });
  return { prompt, count, template: isText(template) ? template : undefined };
}

/**
 * Its `/tokenize` would ignore `reasoning_effort`, `documents` and `tool_choice`, so the chat route is asked. A server
 * that has its `render` endpoint gives the IDs without generating. One too old to return IDs gives only a count.
 */
async function askVllm({ call, api }: Connection, body: Body): Promise<ServerAnswer> {
  const [path, request] = [`${api}/chat/completions`, forOneToken(body)];
  try {
    const rendered = await call(`${path}/render`, request);
    // Earlier versions of that endpoint answer in another form.
    if (isIds(rendered.token_ids)) return { tokens: rendered.token_ids };
  } catch (error) {
    if (!(error instanceof ReplyError && [404, 405, 501].includes(error.status!))) throw error;
  }
  const reply = await call(path, { ...request, return_token_ids: true });
  if (isIds(reply.prompt_token_ids)) return { tokens: reply.prompt_token_ids };
  return { count: field(reply, "usage.prompt_tokens", isCount) };
}

const KINDS = {
  "llama.cpp": { ask: askLlamaCpp, caveat: null },
  "Ollama": {
    ask: askOllama,
    caveat: "Ollama tells its text and a count, but no IDs. Those shown are ours.",
  },
  "vLLM": { ask: askVllm, caveat: "Support for vLLM follows its source, and is untried on a real server." },
  "OpenAI-style": {
    ask: askForCount,
    caveat: "This is only a count (usage.prompt_tokens). Prompts of one length may still differ.",
  },
};

export interface ServerOptions {
  /** The server's name for the model. It outweighs a request's `model`. */
  model?: string;
  /** Seconds to wait for each answer. The default is 60. */
  timeout?: number;
}

/**
 * Finds out what kind of server stands at a URL: llama.cpp, Ollama, vLLM or another in OpenAI's style. No other
 * address is contacted. A key is read from `TOKENWALK_API_KEY`.
 *
 * @example
 * ```ts
 * import assert from "node:assert/strict";
 * import { openServer } from "tokenwalk/serving";
 *
 * await assert.rejects(openServer("http://me:secret@localhost:8080"), /Put the key in TOKENWALK_API_KEY/);
 * ```
 */
export async function openServer(url: string, options: ServerOptions = {}): Promise<Server> {
  checkValue("openServer: url", url, TEXT);
  checkOptions("openServer", options, { model: TEXT, timeout: POSITIVE });
  const connection = connect(url, options.timeout ?? 60);
  const { root, api, name } = connection;
  const props = await probe(connection, `${root}/props`);
  const { data } = await probe(connection, `${api}/models`);
  const listed = Array.isArray(data) ? data.filter(isRecord) : [];
  const models = listed.map(({ id }) => id).filter(isText);

  const greeting = defined({
    model: options.model ?? models[0],
    messages: [{ role: "user", content: "Hi" }],
  });

  async function identify(): Promise<Server["kind"]> {
    if (isText(props.build_info)) return "llama.cpp";
    // TabbyAPI and others imitate llama.cpp's /props, but cannot show a prompt.
    if (
      isText(props.chat_template) &&
      isText((await probe(connection, `${root}/apply-template`, greeting)).prompt)
    ) {
      return "llama.cpp";
    }
    if (isText((await probe(connection, `${root}/api/version`)).version)) return "Ollama";
    if (listed.some(({ owned_by }) => owned_by === "vllm")) return "vLLM";
    return isIds((await probe(connection, `${root}/tokenize`, greeting)).tokens) ? "vLLM" : "OpenAI-style";
  }
  const kind = await identify();

  async function ask(body: Body): Promise<ServerAnswer> {
    const model = options.model ?? body.model ?? (models.length === 1 ? models[0] : undefined);
    if (model === undefined && models.length > 1 && kind !== "vLLM") {
      const some = models.slice(0, 5).map(quote).join(", ");
      throw new Error(`${name} has ${models.length} models, such as ${some}. Name one with --server-model.`);
    }
    const answer = await KINDS[kind].ask(connection, defined({ ...body, model }));
    return isText(props.chat_template) ? { ...answer, template: props.chat_template } : answer;
  }
  return { kind, url: name, caveat: KINDS[kind].caveat, ask };
}
