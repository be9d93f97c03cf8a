// A model hub on loopback, with the real one's redirects and with faults on request.
import { createReadStream, existsSync, readdirSync, statSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";

export const COMMIT = "0123456789abcdef0123456789abcdef01234567";

/**
 * `repos` maps a hub ID to a folder; any other ID gets a 403. Files are served from a second origin, after a
 * redirect. Each entry of `hub.faults[fileName]` spoils one request: "drop" (half the bytes, then a broken
 * connection), "stall" (half the bytes, then silence), "no-range", or an HTTP status.
 */
export async function startHub(repos: Record<string, string>) {
  const hub = {
    url: "",
    commit: COMMIT,
    faults: {} as Record<string, (string | number)[]>,
    etags: {} as Record<string, string>,
    requests: [] as { url: string; storage: boolean; range?: string; authorization?: string }[],
    close: () => Promise.all([front, storage].map((server) => server.stop())),
  };
  const record = ({ url, headers }, storage) =>
    hub.requests.push({ url, storage, range: headers.range, authorization: headers.authorization });

  const storage = await listen((request, response) => {
    record(request, true);
    const query = new URL(request.url, hub.url).searchParams;
    const path = join(repos[query.get("id")], query.get("name"));
    const fault = hub.faults[query.get("name")]?.shift();
    if (typeof fault === "number") return response.writeHead(fault, { "retry-after": "0" }).end();
    const { size } = statSync(path);
    const start = fault === "no-range" ? 0 : Number(/\d+/.exec(request.headers.range ?? "0")[0]);
    if (start && start >= size) return response.writeHead(416).end();
    const range = start ? { "content-range": `bytes ${start}-${size - 1}/${size}` } : {};
    response.writeHead(start ? 206 : 200, { "content-length": size - start, ...range });
    if (fault !== "drop" && fault !== "stall") return createReadStream(path, { start }).pipe(response);
    const half = createReadStream(path, { start, end: Math.floor((start + size) / 2) - 1 });
    half.pipe(response, { end: false });
    if (fault === "drop") half.on("end", () => setTimeout(() => response.destroy(), 100));
  });

  const front = await listen((request, response) => {
    record(request, false);
    const [, id, verb, revision, name] = /^\/(?:api\/models\/)?(.+?)\/(resolve|tree)\/([^/]+)\/(.+)$/
      .exec(request.url)?.map(decodeURIComponent) ?? [];
    if (!repos[id]) return response.writeHead(403).end();
    const headers = { "x-repo-commit": /^[0-9a-f]{40}$/.test(revision) ? revision : hub.commit };
    if (!existsSync(join(repos[id], name))) return response.writeHead(404, headers).end();
    if (verb === "tree") {
      const files = readdirSync(join(repos[id], name)).map((file) => ({
        type: "file",
        path: `${name}/${file}`,
      }));
      return response.end(JSON.stringify(files));
    }
    const etag = hub.etags[name] ? { "x-linked-etag": `"${hub.etags[name]}"` } : {};
    const location = `${storage.url}/?${new URLSearchParams({ id, name })}`;
    response.writeHead(302, { ...headers, ...etag, location }).end();
  });
  hub.url = front.url;
  return hub;
}

async function listen(handler) {
  const server = createServer(handler);
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
  const stop = () =>
    new Promise((resolve) => {
      server.close(resolve);
      server.closeAllConnections();
    });
  return { url: `http://127.0.0.1:${server.address().port}`, stop };
}
