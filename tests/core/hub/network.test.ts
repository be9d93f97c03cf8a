// A classroom's network: "could not fetch" never becomes "does not exist", and only what is whole is cached.
import assert from "node:assert/strict";
import { existsSync, mkdirSync, rmSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { openFiles } from "../../../lib/core/hub/open.ts";
import { readText } from "../../../lib/core/hub/text.ts";
import { cacheFolder } from "../../../lib/core/hub/variables.ts";
import { interrupt } from "../../../lib/core/host/interrupt.ts";
import { loadModel, loadTokenizer } from "../../../lib/mod.ts";
import { warningsOf, withEnv } from "../../support/environment.ts";
import { COMMIT, SIGN_IN } from "../../support/hub.ts";
import { same, TEMPLATE, withHub } from "./support.ts";

const templateOf = async (options = {}) => (await loadTokenizer("org/chat", options)).chat_template;
/** A `fetch` that answers for the addresses that match. */
const answering = (pattern, answer) => (url, init) =>
  pattern.test(url) ? Promise.resolve().then(answer) : fetch(url, init);
const limited = (seconds) => () =>
  new Response("", { status: 429, headers: { ratelimit: `"api";r=0;t=${seconds}` } });
const noRoute = () => Promise.reject(new Error("no route"));

const CONFIG = JSON.stringify({
  model_type: "llama",
  hidden_size: 8,
  intermediate_size: 8,
  num_hidden_layers: 1,
  num_attention_heads: 2,
  vocab_size: 8,
});

test(
  "a rate limit is waited out, visibly",
  withHub(async ({ hub }) => {
    hub.faults.additional_chat_templates = ["limit"];
    const warnings = await warningsOf(async () => assert.equal(await templateOf(), TEMPLATE));
    assert.match(warnings.join(), /limits the requests from this address \(HTTP 429\). Waiting 1 s/);
  }),
);

test(
  "the wait is the one that the hub names, and can be interrupted",
  withHub(async () => {
    const { warn } = console;
    const said = [];
    console.warn = (message) => [said.push(message), interrupt()];
    await assert.rejects(templateOf({ fetch: answering(/tree/, limited(55)) }), { name: "AbortError" })
      .finally(() => console.warn = warn);
    assert.match(said.join(), /Waiting 56 s/);
  }),
);

test(
  "a listing that stays limited fails the load, and is asked for again",
  withHub(async () => {
    await assert.rejects(
      templateOf({ fetch: answering(/tree/, limited(3600)) }),
      /listing.*HTTP 429.*in 3601 s/,
    );
    assert.equal(await templateOf(), TEMPLATE);
  }),
);

test(
  "a cached branch does not wait for a limited hub",
  withHub(async () => {
    await templateOf();
    const fetch = answering(/./, limited(200));
    const warnings = await warningsOf(async () => assert.equal(await templateOf({ fetch }), TEMPLATE));
    assert.match(warnings.join(), /HTTP 429.*The cached revision/);
  }),
);

test(
  "a template that could not be fetched is not taken to be absent",
  withHub(async ({ hub }) => {
    hub.faults["chat_template.jinja"] = ["reset", "reset", "reset", "reset"];
    await assert.rejects(templateOf(), /Cannot download chat_template.jinja of org\/chat/);
    await warningsOf(() => assert.rejects(templateOf({ fetch: noRoute }), /chat_template.jinja.*no route/));
    await assert.rejects(
      templateOf({ local_files_only: true }),
      /chat_template.jinja .* is not in the cache/,
    );
    hub.faults = {};
    assert.equal(await templateOf(), TEMPLATE);
  }),
);

test(
  "missing weights are blamed on the host that failed, or on the cache",
  withHub(async ({ hub, repo, cached }) => {
    writeFileSync(join(repo, "config.json"), CONFIG);
    writeFileSync(join(repo, "model.safetensors"), "weights");
    for (const fault of ["reset", 403, 404]) {
      hub.faults["model.safetensors"] = Array(9).fill(fault);
      await assert.rejects(
        loadModel("org/model"),
        new RegExp(`model.safetensors of org/model: ${hub.storage}`),
      );
      assert.ok(!existsSync(cached(".no_exist", COMMIT, "model.safetensors")));
    }
    await warningsOf(() =>
      assert.rejects(
        loadModel("org/model", { local_files_only: true }),
        /not in the cache.*local_files_only is set/,
      )
    );
    rmSync(join(repo, "model.safetensors"));
    await assert.rejects(loadModel("org/model"), /save_pretrained/);
  }),
);

for (const mirror of [undefined, "head", "static"]) {
  test(
    `a sign-in page or a cut file never becomes the template (${mirror ?? "hub"})`,
    withHub(async ({ hub }) => {
      hub.mirror = mirror;
      hub.faults["chat_template.jinja"] = ["sign-in", "cut", "cut"];
      await assert.rejects(templateOf(), /chat_template.jinja.*web page.*sign in/);
      await assert.rejects(templateOf(), /chat_template.jinja.*was discarded/);
      const unlabelled = answering(/jinja$/, () => new Response(SIGN_IN));
      await assert.rejects(templateOf({ fetch: unlabelled }), /web page/);
      assert.equal(await templateOf(), TEMPLATE);
    }),
  );
}

test(
  "a mirror that names its commit only on HEAD is followed",
  withHub(async ({ hub }) => {
    hub.mirror = "head";
    assert.equal((await openFiles("org/model")).revision, COMMIT);
  }),
);

for (const mirror of ["static", "bare"]) {
  test(
    `main is refreshed on a ${mirror} mirror, and serves when that is down`,
    withHub(async ({ hub, chat }) => {
      hub.mirror = mirror;
      const path = join(chat, "chat_template.jinja");
      assert.equal(await templateOf(), TEMPLATE);
      rmSync(path);
      assert.match(await templateOf(), /^{{ bos_token }}/, "the config's template is left");
      writeFileSync(path, "new");
      assert.equal(await templateOf(), "new");
      writeFileSync(path, "now");
      assert.equal(await templateOf(), "now");
      assert.equal(await templateOf({ local_files_only: true }), "now");
      await warningsOf(async () => assert.equal(await templateOf({ fetch: noRoute }), "now"));
    }),
  );
}

test(
  "a mirror's unchanged file is not downloaded again",
  withHub(async ({ hub }) => {
    hub.mirror = "static";
    for (const _ of [1, 2]) same(await (await openFiles("org/model")).get("big"));
    assert.equal(hub.requests.filter(({ method, url }) => method === "GET" && url.endsWith("big")).length, 1);
  }),
);

test(
  "a server that always breaks off and cannot resume is given up",
  withHub(async () => {
    const fetch = answering(/big/, () => new Response("half", { headers: { "content-length": "8" } }));
    await assert.rejects((await openFiles("org/model", { fetch })).get("big"), /stopped after 4 of 8 bytes/);
  }),
);

test("the cache's place follows Python's variables, in Python's order", async () => {
  const unset = { HF_HOME: undefined, HF_HUB_CACHE: undefined, HUGGINGFACE_HUB_CACHE: undefined };
  for (
    const [env, place] of [
      [{ HF_HOME: "~/hf" }, "hf/hub"],
      [{ HF_HOME: "${PLACE}/hf", PLACE: homedir() }, "hf/hub"],
      [{ XDG_CACHE_HOME: "~/xdg" }, "xdg/huggingface/hub"],
      [{ HF_HOME: "~/hf", HUGGINGFACE_HUB_CACHE: "~/old" }, "old"],
      [{ HF_HUB_CACHE: "~/new", HUGGINGFACE_HUB_CACHE: "~/old" }, "new"],
    ]
  ) {
    assert.equal(await withEnv({ ...unset, ...env }, cacheFolder), join(homedir(), place));
  }
});

test(
  "HF_TOKEN_PATH and TRANSFORMERS_OFFLINE count, and an error never shows a token",
  withHub(async ({ hub, folder }) => {
    const HF_TOKEN_PATH = join(folder, "login");
    writeFileSync(HF_TOKEN_PATH, "secret\r\n");
    await withEnv({ HF_TOKEN_PATH, HF_TOKEN: undefined }, () => openFiles("org/model"));
    assert.equal(hub.requests[0].authorization, "Bearer secret");
    await withEnv(
      { TRANSFORMERS_OFFLINE: "1" },
      () => assert.rejects(templateOf(), /TRANSFORMERS_OFFLINE is set/),
    );
    await withEnv({ TRANSFORMERS_OFFLINE: "1", HF_HUB_OFFLINE: "0" }, templateOf);
    await withEnv(
      { HF_TOKEN: "sec\nret" },
      () => assert.rejects(templateOf(), /^Error: HF_TOKEN holds more than a token/),
    );
  }),
);

test(
  "a cache that Python filled serves quietly offline",
  withHub(async ({ cached }) => {
    for (const folder of ["blobs", "refs", `snapshots/${COMMIT}`]) {
      mkdirSync(cached(folder), { recursive: true });
    }
    writeFileSync(cached("refs/main"), COMMIT);
    writeFileSync(cached("snapshots", COMMIT, "a"), "A");
    const files = await openFiles("org/model", { local_files_only: true });
    assert.equal(readText(await files.get("a")), "A");
    assert.deepEqual(await warningsOf(async () => assert.equal(await files.find("b"), undefined)), []);
  }),
);

test(
  "a pinned model's file is never taken to be absent",
  withHub(async () => {
    for (const options of [{}, { local_files_only: true }]) {
      await assert.rejects(
        (await openFiles("qwen3", options)).find("tokenizer_config.json"),
        /tokenizer_config.json/,
      );
    }
  }),
);

test(
  "an expired token is dropped for a public model, and is named for a private one",
  withHub(async () => {
    const expired = (url, init) =>
      init.headers.authorization ? new Response("", { status: 401 }) : fetch(url, init);
    await withEnv({ HF_TOKEN: "hf_old" }, async () => {
      const warnings = await warningsOf(async () =>
        assert.equal(await templateOf({ fetch: expired }), TEMPLATE)
      );
      assert.equal(warnings.length, 1);
      assert.match(warnings[0], /rejected the token in HF_TOKEN/);
      assert.doesNotMatch(warnings[0], /hf_old/);
      await warningsOf(() =>
        assert.rejects(openFiles("org/private", { fetch: expired }), /replace the rejected token in HF_TOKEN/)
      );
    });
  }),
);

for (const name of ["config.json", "generation_config.json"]) {
  test(
    `${name} that could not be fetched fails the load, offline too, unless an earlier version filled the cache`,
    withHub(async ({ hub, chat, cached }) => {
      writeFileSync(join(chat, name), "{}");
      await templateOf();
      const root = cached("../models--org--chat");
      rmSync(join(root, "snapshots", COMMIT, name));
      hub.faults[name] = Array(9).fill("reset");
      await warningsOf(() => assert.rejects(templateOf(), new RegExp(`Cannot download ${name}`)));
      await assert.rejects(
        templateOf({ local_files_only: true }),
        new RegExp(`${name} .* is not in the cache`),
      );
      rmSync(join(root, ".checks"), { recursive: true });
      await warningsOf(async () => assert.equal(await templateOf({ local_files_only: true }), TEMPLATE));
    }),
  );
}
