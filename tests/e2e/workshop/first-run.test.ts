import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { PINNED } from "../../../lib/core/hub/pinned.ts";
import { readJson, tokenwalk } from "../../support/command.ts";
import { startHub } from "../../support/hub.ts";
import { needsRealQwen3, QWEN3, withFolder } from "../../support/inputs.ts";

test(
  "the README's first command checks all 64 claims, from an empty cache",
  needsRealQwen3,
  () =>
    withFolder(async (folder) => {
      const { id, revision } = PINNED.qwen3;
      const hub = await startHub({ [id]: QWEN3 });
      try {
        const env = { HF_ENDPOINT: hub.url, HF_HUB_CACHE: join(folder, "cache"), HF_HUB_OFFLINE: "0" };
        const { code, output } = await tokenwalk(["verify", "--skip-generation"], { cwd: folder, env });
        assert.equal(code, 0, output);
        const { model, claims } = readJson(folder, "results.json");
        assert.deepEqual([model.id, model.revision, model.fallback], [id, revision, null]);
        assert.equal(claims.filter(({ status }) => status === "pass").length, 64, output);
        assert.ok(
          hub.requests.some(({ url }) => url.startsWith("/api/resolve-cache/")),
          "a small file's 307",
        );
        assert.ok(hub.requests.some(({ storage }) => storage), "a large file's 302");
      } finally {
        await hub.close();
      }
    }),
);
