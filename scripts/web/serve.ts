/** Serves a site's folder, compressed, and with the two headers that a page needs to use threads. */
import compression from "compression";
import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import serveStatic from "serve-static";
import { isInside } from "../files.ts";

export interface ServeOptions {
  host?: string;
  /** 0, the default, is any free port. */
  port?: number;
  /** False leaves the headers out, as most static hosts do. */
  isolated?: boolean;
  /** Lists the only paths that may be sent. It is asked at each request, since the site may be built again. */
  files?(): string[];
}

export interface Server {
  /** Ends with a slash. */
  url: string;
  port: number;
  close(): void;
}

const ISOLATION = {
  "cross-origin-opener-policy": "same-origin",
  "cross-origin-embedder-policy": "require-corp",
};

/** Whether a request leads to a listed file, by no link that leaves the folder. */
function isAllowed(folder: string, url: string, files?: string[]): boolean {
  let path: string;
  try {
    path = decodeURIComponent(url.split(/[?#]/)[0]);
  } catch {
    return false;
  }
  if (!path.startsWith("/") || /[\0\\]|\/\.\.(\/|$)/.test(path)) return false;
  // A folder's address stands for its index.html.
  const names = [path, path.replace(/\/?$/, "/index.html")].map((name) => name.slice(1));
  if (files && !names.some((name) => files.includes(name))) return false;
  return names.every((name) => isInside(folder, join(folder, name)));
}

export async function serveSite(folder: string, options: ServeOptions = {}): Promise<Server> {
  const { host = "127.0.0.1", isolated = true } = options;
  // Weights hardly shrink, and without their length a page cannot show how far it has come.
  const compress = compression({
    filter: (request: IncomingMessage, response: ServerResponse) =>
      response.getHeader("content-type") !== "application/octet-stream" &&
      compression.filter(request, response),
  });
  const send = serveStatic(folder);
  const server = createServer((request, response) => {
    for (const [name, value] of Object.entries(isolated ? ISOLATION : {})) response.setHeader(name, value);
    const refuse = (error?: { status?: number }) => response.writeHead(error?.status ?? 404).end();
    if (!isAllowed(folder, request.url!, options.files?.())) return refuse();
    compress(request, response, () => send(request, response, refuse));
  });
  await once(server.listen(options.port ?? 0, host), "listening").catch(({ code, message }) => {
    const remedy = code === "EADDRINUSE" || code === "EACCES"
      ? "Choose another --port."
      : "Give --host an address of this machine, or 0.0.0.0 for all of them.";
    throw new Error(`Cannot serve on ${host}, port ${options.port} (${code ?? message}). ${remedy}`);
  });
  const { port } = server.address() as AddressInfo;
  function close(): void {
    server.close();
    server.closeAllConnections();
  }
  return { url: `http://${host.includes(":") ? `[${host}]` : host}:${port}/`, port, close };
}
