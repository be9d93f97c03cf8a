/** JSON to and from the one server that the user named. */
import { variable } from "../../core/host/environment.ts";
import { printable } from "../../core/host/options.ts";
import { stringifyJson } from "../../core/jinja/json.ts";
import { refuseProxiedLocalHost } from "./proxy.ts";

export const KEY_VARIABLE = "TOKENWALK_API_KEY";
const MOST_BYTES = 32 * 2 ** 20;
/** A shorter key is a stand-in such as "none", and may well be a word of the prompt too. */
const SHORTEST_SECRET = 8;
/** An address is often copied with one of these at its end. */
const ENDPOINT =
  /\/((chat\/)?completions?|api\/(chat|generate)|apply-template|tokenize|(?<=\/v1\/)(models|messages|responses))$/;

/** The server was reached, and its answer is of no use. */
export class ReplyError extends Error {
  status?: number;
}

export interface Connection {
  /** For messages. It has no query, which may hold a secret. */
  name: string;
  /** The paths of the server's own endpoints, and of its OpenAI-style ones. */
  root: string;
  api: string;
  /** A GET, or with a body a POST. */
  call(path: string, body?: object): Promise<Record<string, unknown>>;
}

function readUrl(given: string): URL {
  const whole = given.includes("://") ? given : `http://${given}`;
  if (!/^https?:\/\//i.test(whole) || !URL.canParse(whole)) {
    throw new Error("The server's address is no HTTP URL. Give one such as http://localhost:8080.");
  }
  const url = new URL(whole);
  if (url.username || url.password) {
    throw new Error(`The server's address holds a name or password. Put the key in ${KEY_VARIABLE}.`);
  }
  return url;
}

async function readText({ body }: Response): Promise<string | undefined> {
  const [reader, decoder] = [body?.getReader(), new TextDecoder()];
  let text = "";
  while (text.length <= MOST_BYTES) {
    const chunk = await reader?.read();
    if (!chunk || chunk.done) return text + decoder.decode();
    text += decoder.decode(chunk.value, { stream: true });
  }
  await reader!.cancel();
}

function adviceFor(status: number, hasKey: boolean, root: string): string {
  if (status === 401 || status === 403) return ` ${hasKey ? "Check the" : "Put its"} key in ${KEY_VARIABLE}.`;
  if (status === 404) {
    return ` Check the address${root && ` (is ${root} a part of it?)`}, and the model's name.`;
  }
  return status === 429 || status === 503 ? " Try again when it is ready." : "";
}

/** No redirect is followed, so neither the request nor the key can reach another address. */
export function connect(address: string, seconds: number): Connection {
  const url = readUrl(address);
  refuseProxiedLocalHost(address);
  const path = url.pathname.replace(/\/+$/, "").replace(ENDPOINT, "");
  const root = path.replace(/\/v1$/, "");
  const name = url.origin + root;
  const key = variable(KEY_VARIABLE)?.trim();
  if (key && !/^[ -~]+$/.test(key)) {
    throw new Error(`${KEY_VARIABLE} holds characters that no header can carry.`);
  }
  const hide = (text: string) => key ? text.replaceAll(key, "[key]") : text;
  const excerpt = (text: string) => printable(JSON.stringify(hide(text).slice(0, 300)));

  function parse(text: string) {
    const hides = key !== undefined && key.length >= SHORTEST_SECRET;
    try {
      return JSON.parse(text, (_, value) => hides && typeof value === "string" ? hide(value) : value);
    } catch {
      return undefined;
    }
  }

  async function send(path: string, body?: object): Promise<[Response, string | undefined]> {
    const signal = AbortSignal.timeout(seconds * 1000);
    try {
      const response = await fetch(url.origin + path + url.search, {
        method: body ? "POST" : "GET",
        headers: { "content-type": "application/json", ...key && { authorization: `Bearer ${key}` } },
        body: body && stringifyJson(body),
        redirect: "manual",
        signal,
      });
      return [response, await readText(response)];
    } catch (error) {
      if (signal.aborted) throw new Error(`${name} timed out: no whole answer to ${path} in ${seconds} s.`);
      const { message, cause } = error as Error;
      const reason = excerpt(String((cause as Error)?.message || message).replaceAll(url.search || "\0", ""));
      throw new Error(`The connection to ${name} failed: ${reason}. Is the server running there?`);
    }
  }

  async function call(path: string, body?: object): Promise<Record<string, unknown>> {
    const [{ ok, status, type, headers }, text] = await send(path, body);
    const fail = (problem: string) =>
      Object.assign(new ReplyError(`${url.origin}${path} ${problem}`), { status });
    if (type === "opaqueredirect" || (status >= 300 && status < 400)) {
      const target = excerpt((headers.get("location") ?? "").split("?")[0]);
      throw fail(`redirects to ${target}, and no redirect is followed. If you trust that address, give it.`);
    }
    if (text === undefined) throw fail(`gave a strange reply, of more than ${MOST_BYTES / 2 ** 20} MiB.`);
    const reply = parse(text);
    if (!ok || reply?.error) {
      const said = [reply?.error?.message, reply?.error, reply?.message].find((one) =>
        typeof one === "string"
      );
      throw fail(
        `refused the request (HTTP ${status}): ${excerpt(said ?? text)}.${
          adviceFor(status, Boolean(key), root)
        }`,
      );
    }
    if (reply === null || typeof reply !== "object") {
      throw fail(`gave a strange reply, which is no JSON object: ${excerpt(text)}.`);
    }
    return reply;
  }

  return { name, root, api: /\/v\d/.test(path) ? path : `${path}/v1`, call };
}
