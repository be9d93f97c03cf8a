/** Requests to the model hub. Plain GETs only, so that any mirror will do. */
import { REDIRECTS, variable } from "../host/environment.ts";

export interface Hub {
  endpoint: string;
  token?: string;
  fetch: typeof fetch;
  signal: AbortSignal;
}

/** A failure that another try may mend: no connection, a dropped one, or a busy server. */
export class Unreachable extends Error {
  /** How many tries in a row this is worth, and how long the server asked us to wait. */
  tries = 2;
  waitMs = 0;
  /** Whether this try still added to the file. */
  advanced = false;
}

export interface Answer {
  status: number;
  /** The last response's headers, and the hub's own `x-…` headers from before any redirect. */
  headers: Headers;
  chunks: AsyncIterable<Uint8Array>;
}

/** GETs `path` from byte `from`, and hands the answer to `use`. A silent connection is given up. */
export async function request<T>(
  hub: Hub,
  path: string,
  use: (answer: Answer) => T | Promise<T>,
  from = 0,
): Promise<T> {
  const patience = Number(variable("HF_HUB_DOWNLOAD_TIMEOUT")) || 30;
  const connection = new AbortController();
  const signal = AbortSignal.any([hub.signal, connection.signal]);
  async function waitFor<R>(work: Promise<R>): Promise<R> {
    const timer = setTimeout(
      () => connection.abort(new Error(`no answer for ${patience} s`)),
      patience * 1000,
    );
    try {
      return await work;
    } catch (error) {
      hub.signal.throwIfAborted();
      const { message, cause } = error as Error;
      throw new Unreachable(`${hub.endpoint} cannot be reached (${(cause as Error)?.message || message})`);
    } finally {
      clearTimeout(timer);
    }
  }
  async function* chunksOf(response: Response): AsyncIterable<Uint8Array> {
    const reader = response.body?.getReader();
    for (let read; reader && !(read = await waitFor(reader.read())).done;) yield read.value;
  }

  try {
    let url = new URL(`${hub.endpoint}/${path}`);
    const home = url.origin;
    const earlier: [string, string][] = [];
    for (let hops = 0; hops < 10; hops++) {
      const sent: Record<string, string> = { "accept-encoding": "identity" };
      if (from) sent.range = `bytes=${from}-`;
      // Large files are redirected to a storage host, which must not see the token.
      if (hub.token && url.origin === home) sent.authorization = `Bearer ${hub.token}`;
      const response = await waitFor(hub.fetch(url.href, { headers: sent, redirect: REDIRECTS, signal }));
      const { status } = response;
      const headers = new Headers(response.headers);
      if (status >= 300 && status < 400 && headers.has("location")) {
        headers.forEach((value, name) => name.startsWith("x-") && earlier.push([name, value]));
        url = new URL(headers.get("location")!, url);
        continue;
      }
      if (status === 429 || status >= 500) {
        const waitMs = Math.min(60, Number(headers.get("retry-after")) || 0) * 1000;
        throw Object.assign(new Unreachable(`${hub.endpoint} answered HTTP ${status}`), { tries: 5, waitMs });
      }
      for (const [name, value] of earlier) headers.set(name, value);
      return await use({ status, headers, chunks: chunksOf(response) });
    }
    throw new Error(`${hub.endpoint}/${path} redirects in a circle. Check HF_ENDPOINT.`);
  } finally {
    connection.abort();
  }
}

/** Tries again, more slowly each time, for as long as the failure is worth it. */
export async function retrying<T>(hub: Hub, attempt: () => Promise<T>): Promise<T> {
  for (let failures = 1;; failures++) {
    try {
      return await attempt();
    } catch (error) {
      if (!(error instanceof Unreachable)) throw error;
      if (error.advanced) failures = 0;
      if (failures >= error.tries) throw error;
      await sleep(error.waitMs || 100 * 2 ** failures, hub.signal);
    }
  }
}

async function sleep(milliseconds: number, signal: AbortSignal): Promise<void> {
  for (const end = Date.now() + milliseconds; Date.now() < end;) {
    await new Promise((resolve) => setTimeout(resolve, 100));
    signal.throwIfAborted();
  }
}
