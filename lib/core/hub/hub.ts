/** Requests to the model hub. A mirror needs to support only plain GET requests. */
import { advice, REDIRECTS } from "../host/environment.ts";
import { warn } from "../host/options.ts";
import { type Credentials, timeoutSeconds } from "./variables.ts";

/** The credentials are sent to the hub itself, and to no other host. */
export interface Hub extends Credentials {
  /** The repository's ID. */
  id: string;
  endpoint: string;
  fetch: typeof fetch;
  signal: AbortSignal;
  /** Gets the address of each request. Redirects are left out, because their addresses can hold a signature. */
  onRequest?: (url: string) => void;
}

/**
 * How many times in a row a request is tried, for each kind of failure. None of them means that a file is absent.
 *
 * - `unreachable`: there was no answer.
 * - `cut`: the answer ended early.
 * - `busy`: the server asked us to try later.
 * - `refused`: the hub denied the request.
 * - `blocked`: the storage host denied it.
 * - `intercepted`: something else answered, such as a network's sign-in page.
 */
const TRIES = { unreachable: 2, cut: 5, busy: 6, refused: 1, blocked: 1, intercepted: 1 };

/** In seconds. The hub counts requests in windows of five minutes, so it never asks for a longer wait. */
const LONGEST_WAIT = 310;

export const OR_FOLDER = advice(
  "or give the path of a folder that holds the model's files.",
  "or choose another model.",
);

export class HubError extends Error {
  /** The seconds that the server asked us to wait. */
  wait = 0;
  /** Whether this try added bytes to the file before it failed. */
  advanced = false;
  /** For a refusal: what to do if the model is gated or private. */
  remedy = "set HF_TOKEN";

  constructor(readonly kind: keyof typeof TRIES, message: string) {
    super(message);
  }
}

export interface Answer {
  status: number;
  /** Who answered: the hub, or the storage host that it sent us to. */
  origin: string;
  /** What the hub states about the file, if anything. `hash` is a SHA-256, or git's SHA-1 of a small file. */
  commit?: string;
  hash?: string;
  size?: number;
  /** Changes when the file changes. */
  version?: string;
  chunks: AsyncIterable<Uint8Array>;
}

/** Requests `path` from byte `from` on, and passes the answer to `use`. An idle connection times out. */
export async function request<T>(
  hub: Hub,
  path: string,
  use: (answer: Answer) => T | Promise<T>,
  { method = "GET", from = 0 } = {},
): Promise<T> {
  const connection = new AbortController();
  const signal = AbortSignal.any([hub.signal, connection.signal]);
  let url = new URL(`${hub.endpoint}/${path}`);
  const home = url.origin;
  hub.onRequest?.(url.href);

  async function waitFor<R>(work: Promise<R>, kind: "unreachable" | "cut"): Promise<R> {
    const seconds = timeoutSeconds();
    const timer = setTimeout(() => connection.abort(new Error(`no answer for ${seconds} s`)), seconds * 1000);
    try {
      return await work;
    } catch (error) {
      hub.signal.throwIfAborted();
      const { message, cause } = error as Error;
      const reason = ((cause as Error)?.message || message).replace(url.search, "");
      throw new HubError(
        kind,
        `${url.origin} ${kind === "cut" ? "broke off" : "cannot be reached"} (${reason})`,
      );
    } finally {
      clearTimeout(timer);
    }
  }

  async function* chunksOf(response: Response): AsyncIterable<Uint8Array> {
    const reader = response.body?.getReader();
    while (reader) {
      const { done, value } = await waitFor(reader.read(), "cut");
      if (done) return;
      yield value;
    }
  }

  try {
    // The hub describes a file in the redirect that leads to it.
    let described: Headers | undefined;
    for (let hops = 0; hops < 10; hops++) {
      const sent: Record<string, string> = { "accept-encoding": "identity" };
      if (from) sent.range = `bytes=${from}-`;
      // Large files are redirected to a storage host, which must not see the token.
      if (hub.authorization && url.origin === home) sent.authorization = hub.authorization;
      // The hub is reported to refuse requests that name some sites as their referrer.
      const settings = { method, headers: sent, redirect: REDIRECTS, referrerPolicy: "no-referrer" } as const;
      const response = await waitFor(hub.fetch(url.href, { ...settings, signal }), "unreachable");
      const { status, headers } = response;
      if (status === 401 && sent.authorization && hub.tokenSource) {
        // An expired token makes the hub refuse even a public model. The rest of this load goes without it.
        if (hub.authorization) {
          warn(
            `${home} rejected the token in ${hub.tokenSource}, which may have expired. Trying without it.`,
          );
        }
        hub.authorization = undefined;
        continue;
      }
      if (headers.has("x-repo-commit") || headers.has("x-linked-etag")) described ??= headers;
      if (status >= 300 && status < 400 && headers.has("location")) {
        url = new URL(headers.get("location")!, url);
        continue;
      }
      if (response.redirected) url = new URL(response.url);
      checkResponse(hub, response, url.origin);
      return await use({
        status,
        origin: url.origin,
        ...describe(response, described),
        chunks: chunksOf(response),
      });
    }
    throw new HubError("intercepted", `${hub.endpoint}/${path} redirects in a circle`);
  } finally {
    connection.abort();
  }
}

/** Throws unless the answer is a file, "no such file" (404) and "no such range" (416). */
function checkResponse(hub: Hub, { status, ok, headers }: Response, origin: string): void {
  if (ok && headers.get("content-type")?.startsWith("text/html")) throw webPage(origin);
  if (ok || status === 416) return;
  if ([408, 429, 500, 502, 503, 504].includes(status)) {
    const reason = status === 429 ? "limits the requests from this address" : "is busy";
    const error = new HubError("busy", `${origin} ${reason} (HTTP ${status})`);
    // `"api";r=0;t=55`: no requests remain for 55 seconds, which are rounded.
    const limit = headers.get("ratelimit")?.match(/\br\s*=\s*0\s*;\s*t\s*=\s*(\d+)/);
    error.wait = limit ? Number(limit[1]) + 1 : Number(headers.get("retry-after")) || 0;
    throw error;
  }
  const code = headers.get("x-error-code");
  if (!code && origin !== new URL(hub.endpoint).origin) {
    throw new HubError("blocked", `${origin}, to which the hub sent us, answered HTTP ${status}`);
  }
  if (status === 404 && (!code || code === "EntryNotFound")) return;
  const refusal = `${origin} refused ${hub.id} (HTTP ${status}${code ? `, ${code}` : ""})`;
  const error = new HubError("refused", refusal);
  if (hub.tokenSource) {
    error.remedy = hub.authorization
      ? `get access for the token in ${hub.tokenSource}`
      : `replace the rejected token in ${hub.tokenSource}`;
  }
  throw error;
}

export function webPage(origin: string): HubError {
  return new HubError("intercepted", `${origin} answered with a web page, as networks do until you sign in`);
}

/** Only an ETag from the hub itself is the file's hash. A storage host's ETag looks like a hash, but is another. */
function describe({ status, headers }: Response, described?: Headers): Partial<Answer> {
  const etag = described?.get("x-linked-etag") ?? described?.get("etag");
  const length = headers.has("content-encoding") ? null : headers.get("content-length");
  const size = described?.get("x-linked-size") ??
    (status === 206 ? headers.get("content-range")?.split("/")[1] : length);
  return {
    commit: described?.get("x-repo-commit")?.match(/^[0-9a-f]{40}$/)?.[0],
    hash: etag?.match(/\b([0-9a-f]{64}|[0-9a-f]{40})\b/)?.[0],
    size: Number(size) || undefined,
    version: etag ?? headers.get("etag") ?? headers.get("last-modified") ?? undefined,
  };
}

/** A file's headers. Some mirrors send more of them for HEAD than for GET, and some do not support HEAD. */
export async function head(hub: Hub, path: string): Promise<Partial<Answer>> {
  try {
    const answer = await retrying(hub, () => request(hub, path, (answer) => answer, { method: "HEAD" }));
    return answer.status === 200 ? answer : {};
  } catch (error) {
    if (error instanceof HubError && ["refused", "blocked"].includes(error.kind)) return {};
    throw error;
  }
}

/** Retries with a growing delay, as often as `TRIES` allows for the kind of failure. */
export async function retrying<T>(hub: Hub, attempt: () => Promise<T>): Promise<T> {
  for (let failures = 1;; failures++) {
    try {
      return await attempt();
    } catch (error) {
      if (!(error instanceof HubError)) throw error;
      if (error.advanced) failures = 0;
      if (failures >= TRIES[error.kind] || error.wait > LONGEST_WAIT) throw error;
      if (error.wait) warn(`${error.message}. Waiting ${error.wait} s, as it asks.`);
      await sleep(error.wait || 0.1 * 2 ** failures, hub.signal);
    }
  }
}

async function sleep(seconds: number, signal: AbortSignal): Promise<void> {
  const end = Date.now() + 1000 * seconds;
  while (Date.now() < end) {
    await new Promise((resolve) => setTimeout(resolve, 100));
    signal.throwIfAborted();
  }
}

/** The failure as the user reads it: what was wanted, which host failed, and what to do. */
export function explain(error: unknown, wanted: string): unknown {
  if (!(error instanceof HubError)) return error;
  let remedy = `Check the network${
    advice(" (`tokenwalk doctor` checks proxies and certificates)")
  } and try again`;
  if (error.kind === "refused") {
    remedy = advice(
      `Check its name and revision, ${error.remedy} if it is gated or private`,
      "Check its name and that it is public",
    );
  }
  if (error.kind === "busy") {
    remedy = `Try again ${error.wait ? `in ${error.wait} s` : "later"}${advice(", set HF_TOKEN")}`;
  }
  return new Error(`Cannot download ${wanted}: ${error.message}. ${remedy}, ${OR_FOLDER}`, { cause: error });
}
