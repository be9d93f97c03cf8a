// A model hub on loopback, with the real one's redirects and headers, and with faults on request.
import { createHash } from "node:crypto";
import { createReadStream, existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";

export const COMMIT = "0123456789abcdef0123456789abcdef01234567";
export const SIGN_IN = "<!DOCTYPE html><title>Campus Wi-Fi</title>Please sign in.";

const ROUTES = {
  tree: /^\/api\/models\/(.+?)\/tree\/([^/]+)\/(.+)$/,
  small: /^\/api\/resolve-cache\/models\/(.+?)\/([0-9a-f]{40})\/(.+)$/,
  resolve: /^\/(.+?)\/resolve\/([^/]+)\/(.+)$/,
};

const EXPOSED = "X-Repo-Commit,X-Error-Code,ETag,Accept-Ranges,Content-Range,X-Linked-Size,X-Linked-ETag";
const CORS = { "access-control-allow-origin": "*", "access-control-expose-headers": EXPOSED };

/** The hub keeps weights, and whatever has over 10 MB, in its storage. */
const isLarge = (path) => /(\.safetensors|big)$/.test(path) || statSync(path).size > 10e6;

const hashes = new Map();
/** A large file is known by its SHA-256, and a small one by its git ID. */
function etagOf(path) {
  const { size, mtimeMs } = statSync(path);
  if (!isLarge(path)) {
    return createHash("sha1").update(`blob ${size}\0`).update(readFileSync(path)).digest("hex");
  }
  const key = [path, size, mtimeMs].join();
  if (!hashes.has(key)) hashes.set(key, createHash("sha256").update(readFileSync(path)).digest("hex"));
  return hashes.get(key);
}

/**
 * `repos` maps a hub ID to a folder; any other ID gets a 401. A small file is reached by a relative 307, and a
 * large one by a 302 to a second origin, `hub.storage`.
 *
 * Each entry of `hub.faults[name]` spoils one GET of that file or folder: an HTTP status, "limit" (a 429 with
 * `RateLimit`), "reset", "sign-in" (a web page), "drop" (half the bytes, then a broken connection), "stall" (half,
 * then silence), "cut" (half, with no length to miss the rest by) or "no-range".
 *
 * `hub.mirror` makes it a mirror with no redirects: "static" names no commit and has ETags of its own, "head" has
 * the hub's headers only on HEAD, and "bare" has no HEAD and no ETag.
 */
export async function startHub(repos: Record<string, string>) {
  const hub = {
    url: "",
    storage: "",
    commit: COMMIT,
    mirror: undefined as "static" | "head" | "bare" | undefined,
    faults: {} as Record<string, (string | number)[]>,
    etags: {} as Record<string, string>,
    requests: [] as {
      method: string;
      url: string;
      storage: boolean;
      range?: string;
      authorization?: string;
      referer?: string;
    }[],
    close: () => Promise.all([front, storage].map((server) => server.stop())),
  };
  const record = ({ method, url, headers }, storage) =>
    hub.requests.push({
      method,
      url,
      storage,
      range: headers.range,
      authorization: headers.authorization,
      referer: headers.referer,
    });
  const faultFor = (request, name) => request.method === "GET" ? hub.faults[name]?.shift() : undefined;

  const storage = await listen((request, response) => {
    record(request, true);
    const { id, name } = Object.fromEntries(new URL(request.url, hub.url).searchParams);
    // The storage's ETag has the form of a SHA-256, but is another hash.
    sendFile(request, response, join(repos[id], name), faultFor(request, name), {
      etag: `"${"5".repeat(64)}"`,
    });
  });

  const front = await listen((request, response) => {
    record(request, false);
    const { pathname } = new URL(request.url, hub.url);
    const route = Object.keys(ROUTES).find((name) => ROUTES[name].test(pathname));
    if (!route) return response.writeHead(404).end();
    const [, id, revision, name] = ROUTES[route].exec(pathname).map(decodeURIComponent);
    if (!repos[id]) {
      return response.writeHead(401, { "x-error-message": "Invalid username or password." }).end();
    }
    if (hub.mirror === "bare" && request.method === "HEAD") return response.writeHead(501).end();

    const path = join(repos[id], name);
    const commit = /^[0-9a-f]{40}$/.test(revision) ? revision : hub.commit;
    const isHub = !hub.mirror || (hub.mirror === "head" && request.method === "HEAD");
    if (route === "tree" && spoil(response, faultFor(request, name))) return;
    if (!existsSync(path)) {
      return response.writeHead(
        404,
        isHub ? { "x-repo-commit": commit, "x-error-code": "EntryNotFound" } : {},
      ).end();
    }
    if (route === "tree") {
      const entries = readdirSync(path).map((file) => ({ type: "file", path: `${name}/${file}` }));
      return response.writeHead(200, { "content-type": "application/json" }).end(JSON.stringify(entries));
    }

    const etag = `"${hub.etags[name] ?? etagOf(path)}"`;
    if (route === "small" || hub.mirror) {
      const own = hub.mirror === "static" ? { etag: `"${etag.slice(1, 9)}"` } : {};
      return sendFile(
        request,
        response,
        path,
        faultFor(request, name),
        isHub ? { "x-repo-commit": commit, etag } : own,
      );
    }
    const headers = { "x-repo-commit": commit, "x-linked-etag": etag, ratelimit: '"resolvers";r=2999;t=172' };
    if (isLarge(path)) {
      const location = `${storage.url}/?${new URLSearchParams({ id, name })}`;
      return response.writeHead(302, { ...headers, "x-linked-size": statSync(path).size, location }).end();
    }
    const location = `/api/resolve-cache/models/${id}/${commit}/${encodeURIComponent(name)}?etag=${
      encodeURIComponent(etag)
    }`;
    response.writeHead(307, { ...headers, location }).end("Temporary Redirect.");
  });
  return Object.assign(hub, { url: front.url, storage: storage.url });
}

/** Answers with the fault, if it is one that sends nothing of the file. */
function spoil(response, fault) {
  if (typeof fault === "number") return response.writeHead(fault).end();
  if (fault === "limit") return response.writeHead(429, { ratelimit: '"api";r=0;t=0' }).end();
  if (fault === "sign-in") return response.writeHead(200, { "content-type": "text/html" }).end(SIGN_IN);
  if (fault === "reset") response.destroy();
  return fault === "reset";
}

function sendFile(request, response, path, fault, headers) {
  if (spoil(response, fault)) return;
  const { size } = statSync(path);
  if (fault === "cut") return response.writeHead(200, headers).end(readFileSync(path).subarray(0, size / 2));
  const start = fault === "no-range" ? 0 : Number(/\d+/.exec(request.headers.range ?? "0")[0]);
  if (start && start >= size) return response.writeHead(416).end();
  const range = start ? { "content-range": `bytes ${start}-${size - 1}/${size}` } : {};
  response.writeHead(start ? 206 : 200, { ...headers, "content-length": size - start, ...range });
  if (request.method === "HEAD") return response.end();
  if (fault !== "drop" && fault !== "stall") return createReadStream(path, { start }).pipe(response);
  const half = createReadStream(path, { start, end: Math.floor((start + size) / 2) - 1 });
  half.pipe(response, { end: false });
  if (fault === "drop") half.on("end", () => setTimeout(() => response.destroy(), 100));
}

async function listen(handler) {
  const server = createServer((request, response) => {
    for (const [name, value] of Object.entries(CORS)) response.setHeader(name, value);
    handler(request, response);
  });
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
  const stop = () =>
    new Promise((resolve) => {
      server.close(resolve);
      server.closeAllConnections();
    });
  return { url: `http://127.0.0.1:${server.address().port}`, stop };
}
