import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { createHash } from "node:crypto";
import { once } from "node:events";
import { existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import process from "node:process";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { openFiles } from "../../../lib/core/hub/open.ts";
import { interrupt } from "../../../lib/core/host/interrupt.ts";
import { warningsOf, withEnv } from "../../support/environment.ts";
import { COMMIT } from "../../support/hub.ts";
import { ROOT } from "../../support/inputs.ts";
import { BYTES, same, withHub } from "./support.ts";

const draftsIn = (cached) => existsSync(cached(".drafts")) ? readdirSync(cached(".drafts")) : [];
async function halfArrived(cached) {
  const half = (name) => statSync(cached(".drafts", name)).size === BYTES.length / 2;
  for (let i = 0; i < 600 && !draftsIn(cached).some(half); i++) await sleep(50);
}
const downloader = () =>
  spawn(process.execPath, [
    "eval",
    `import { openFiles } from "./lib/core/hub/open.ts"; await (await openFiles("org/model")).get("big");`,
  ], { cwd: ROOT, stdio: "inherit" });

test(
  "a commit is named in every request, and a second load makes none",
  withHub(async ({ hub }) => {
    const load = async () => {
      const files = await openFiles("org/model", { revision: COMMIT });
      return [await files.find("absent"), await files.json("config.json"), await files.list("more")];
    };
    assert.deepEqual(await load(), [undefined, { a: 1 }, ["rag.jinja"]]);
    assert.ok(hub.requests.splice(0).every(({ url, storage }) => storage || url.includes(COMMIT)));
    assert.deepEqual(await load(), [undefined, { a: 1 }, ["rag.jinja"]]);
    assert.deepEqual(hub.requests, []);
  }),
);

test(
  "on_request reports what the hub receives, and later the same address from the cache",
  withHub(async ({ hub }) => {
    const load = async (options) => {
      const told = [];
      const files = await openFiles("org/model", { ...options, on_request: (one) => told.push(one) });
      await files.get("big");
      await files.get("big");
      return told;
    };
    const url = `${hub.url}/org/model/resolve/${COMMIT}/big`;
    assert.deepEqual(await load({ revision: COMMIT }), [{ url, to: "hub" }]);
    const received = hub.requests.splice(0).filter(({ storage }) => !storage);
    assert.deepEqual(received.map((request) => hub.url + request.url), [url]);
    assert.deepEqual(await load({ revision: COMMIT }), [{ url, to: "cache" }]);
    assert.deepEqual(await load({ revision: "main" }), [
      { url: `${hub.url}/org/model/resolve/main/config.json`, to: "hub" },
      { url: `${hub.url}/org/model/resolve/main/big`, to: "cache" },
    ]);
  }),
);

test(
  "a branch is followed to its commit, in the hub's own layout",
  withHub(async ({ hub, cached }) => {
    assert.equal((await (await openFiles("org/model")).get("big")).path, cached("snapshots", COMMIT, "big"));
    assert.equal(readFileSync(cached("refs/main"), "utf8"), COMMIT);
    const stale = await openFiles("org/model");
    hub.commit = "f".repeat(40);
    await assert.rejects(stale.get("config.json"), /branch of org\/model moved/);
    assert.equal((await openFiles("org/model")).revision, hub.commit);
  }),
);

test(
  "offline loads make no request, and say what is missing",
  withHub(async ({ hub }) => {
    await (await openFiles("org/model")).get("big");
    hub.requests.length = 0;
    const files = await openFiles("org/model", { local_files_only: true });
    same(await files.get("big"));
    await assert.rejects(
      files.get("config.json"),
      /config.json of org\/model is not in the cache.*local_files_only/,
    );
    await withEnv({ HF_HUB_OFFLINE: "1" }, async () => {
      await assert.rejects((await openFiles("org/model")).get("config.json"), /HF_HUB_OFFLINE is set/);
    });
    assert.deepEqual(hub.requests, []);
  }),
);

test(
  "the cache serves, with a warning, when the hub is down",
  withHub(async () => {
    await (await openFiles("org/model")).get("big");
    const fetch = () => Promise.reject(new Error("no route"));
    const warnings = await warningsOf(async () =>
      same(await (await openFiles("org/model", { fetch })).get("big"))
    );
    assert.match(warnings.join(), /no route.*The cached revision/);
    await assert.rejects(openFiles("org/other", { fetch }), /Cannot download org\/other.*no route.*folder/);
  }),
);

test(
  "a dropped connection resumes, through a 429 and a 503",
  withHub(async ({ hub, cached }) => {
    hub.faults.big = ["drop", 429, 503];
    same(await (await openFiles("org/model")).get("big"));
    assert.equal(hub.requests.at(-1).range, "bytes=200000-");
    assert.deepEqual(draftsIn(cached), []);
  }),
);

test(
  "a server that ignores ranges, or goes silent, still yields the file",
  withHub(async ({ hub }) => {
    hub.faults.big = ["stall", "no-range"];
    await withEnv(
      { HF_HUB_DOWNLOAD_TIMEOUT: "1" },
      async () => same(await (await openFiles("org/model")).get("big")),
    );
  }),
);

test(
  "an interrupted download leaves no file, and goes on later",
  withHub(async ({ hub, cached }) => {
    hub.faults.big = ["stall"];
    const stopped = assert.rejects((await openFiles("org/model")).get("big"), { name: "AbortError" });
    await halfArrived(cached);
    interrupt();
    await stopped;
    assert.ok(!existsSync(cached("snapshots", COMMIT, "big")));
    same(await (await openFiles("org/model")).get("big"));
    assert.equal(hub.requests.at(-1).range, "bytes=200000-");
  }),
);

test(
  "a killed process's draft is resumed",
  withHub(async ({ hub, cached }) => {
    hub.faults.big = ["stall"];
    const child = downloader();
    await halfArrived(cached);
    child.kill("SIGKILL");
    await once(child, "exit");
    same(await (await openFiles("org/model")).get("big"));
    assert.equal(hub.requests.at(-1).range, "bytes=200000-");
    assert.deepEqual(draftsIn(cached), []);
  }),
);

test(
  "two processes download one file at once",
  withHub(async ({ hub, cached }) => {
    hub.faults.big = ["drop", "drop", "drop", "drop"];
    const exits = await Promise.all([downloader(), downloader()].map((child) => once(child, "exit")));
    assert.deepEqual(exits.map(([code]) => code), [0, 0]);
    same(cached("snapshots", COMMIT, "big"));
    assert.deepEqual(draftsIn(cached), []);
  }),
);

test(
  "a file that differs from its pinned or announced hash is discarded",
  withHub(async ({ hub, cached }) => {
    await assert.rejects((await openFiles("qwen3")).get("tokenizer.json"), /SHA-256 44136fa.*, not aeb13307/);
    hub.etags.big = "0".repeat(64);
    await assert.rejects((await openFiles("org/model")).get("big"), /was discarded/);
    assert.ok(!existsSync(cached("snapshots")));
    hub.etags.big = createHash("sha256").update(BYTES).digest("hex");
    same(await (await openFiles("org/model")).get("big"));
  }),
);

test(
  "the token goes to the hub and not to the storage host",
  withHub(async ({ hub }) => {
    await withEnv({ HF_TOKEN: "secret" }, async () => await (await openFiles("org/model")).get("big"));
    for (const { storage, authorization } of hub.requests) {
      assert.equal(authorization, storage ? undefined : "Bearer secret");
    }
    assert.ok(hub.requests.some(({ storage }) => storage));
  }),
);

test(
  "a bad source, revision or file name is refused with its remedy",
  withHub(async ({ repo }) => {
    await assert.rejects(openFiles("org/gated"), /refused org\/gated \(HTTP 401\).*HF_TOKEN/);
    await assert.rejects(openFiles("./no/such"), /There is no folder/);
    await assert.rejects(openFiles(join(repo, "big")), /is a file. Give the folder/);
    await assert.rejects((await openFiles(repo)).get("../repo/big"), /inside the model's folder/);
    await assert.rejects((await openFiles(repo)).json("big"), /big, line 2: the text is not UTF-8/);
    await assert.rejects(
      (await openFiles("org/model")).get("absent"),
      /has no absent for org\/model at main/,
    );
  }),
);
