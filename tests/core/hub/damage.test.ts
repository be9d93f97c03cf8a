// What a bad mirror or an earlier version put into the cache does not stay there.
import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { openFiles } from "../../../lib/core/hub/open.ts";
import { PINNED } from "../../../lib/core/hub/pinned.ts";
import { readText } from "../../../lib/core/hub/text.ts";
import { loadTokenizer } from "../../../lib/mod.ts";
import { warningsOf, withEnv } from "../../support/environment.ts";
import { COMMIT, SIGN_IN } from "../../support/hub.ts";
import { TEMPLATE, withHub } from "./support.ts";

const templateOf = async (options = {}) =>
  (await loadTokenizer("org/chat", { revision: COMMIT, ...options })).chat_template;
const cachedChat = (folder, ...path) => join(folder, "home/hub/models--org--chat", ...path);

function safetensors() {
  const header = Buffer.from(JSON.stringify({ w: { dtype: "U8", shape: [400], data_offsets: [0, 400] } }));
  const length = Buffer.alloc(8);
  length.writeBigUInt64LE(BigInt(header.length));
  return Buffer.concat([length, header, Buffer.alloc(400, 7)]);
}

test(
  "with no hash and no length, a file that is cut once arrives whole",
  withHub(async ({ hub, chat }) => {
    hub.mirror = "bare";
    writeFileSync(join(chat, "model.safetensors"), safetensors());
    const files = await openFiles("org/chat", { revision: COMMIT });
    for (const name of ["chat_template.jinja", "tokenizer.json", "model.safetensors"]) {
      hub.faults[name] = ["cut"];
      assert.deepEqual(readFileSync((await files.get(name)).path), readFileSync(join(chat, name)), name);
    }
  }),
);

test(
  "a template that could not be checked is fetched again, until it can be",
  withHub(async ({ hub }) => {
    hub.mirror = "bare";
    hub.faults["chat_template.jinja"] = ["cut", "cut"];
    await (await openFiles("org/chat", { revision: COMMIT })).get("chat_template.jinja");
    assert.equal(await templateOf(), TEMPLATE);
    hub.requests.length = 0;
    assert.equal(await templateOf(), TEMPLATE);
    assert.deepEqual(hub.requests, []);
  }),
);

test(
  "an unchecked template is not replaced by a shorter one, and serves while the mirror is down",
  withHub(async ({ hub }) => {
    hub.mirror = "bare";
    const sending = (text) => (url, init) =>
      url.endsWith("chat_template.jinja") && init.method === "GET"
        ? Promise.resolve(new Response(new Blob([text]).stream()))
        : fetch(url, init);
    assert.equal(await templateOf({ fetch: sending(TEMPLATE) }), TEMPLATE);
    assert.equal(await templateOf({ fetch: sending(TEMPLATE.slice(0, -1)) }), TEMPLATE);
    const down = () => Promise.reject(new Error("no route"));
    const warnings = await warningsOf(async () => assert.equal(await templateOf({ fetch: down }), TEMPLATE));
    assert.match(warnings.join(), /could not be checked/);
  }),
);

test(
  "a cached sign-in page, cut file or false absence is repaired",
  withHub(async ({ folder }) => {
    const snapshot = (name) => cachedChat(folder, "snapshots", COMMIT, name);
    await templateOf({ revision: "main" });
    const vocabulary = readText(snapshot("tokenizer.json"));
    writeFileSync(snapshot("tokenizer.json"), vocabulary.slice(0, 200));
    writeFileSync(snapshot("chat_template.jinja"), SIGN_IN);
    assert.equal(await templateOf(), TEMPLATE);
    assert.equal(readText(snapshot("tokenizer.json")), vocabulary);

    // Earlier versions left no record of what they had checked.
    rmSync(cachedChat(folder, ".checks"), { recursive: true });
    writeFileSync(snapshot("chat_template.jinja"), TEMPLATE.slice(0, -1));
    assert.equal(await templateOf({ revision: "main" }), TEMPLATE);

    rmSync(cachedChat(folder, ".checks"), { recursive: true });
    rmSync(snapshot("chat_template.jinja"));
    mkdirSync(cachedChat(folder, ".no_exist", COMMIT), { recursive: true });
    writeFileSync(cachedChat(folder, ".no_exist", COMMIT, "chat_template.jinja"), "");
    assert.equal(await templateOf({ revision: "main" }), TEMPLATE);
  }),
);

test(
  "weights that differ from their pinned hash are refused, though the hub's own hash fits them",
  withHub(async ({ repo }) => {
    writeFileSync(join(repo, "model.safetensors"), safetensors());
    const files = await openFiles("qwen3");
    await assert.rejects(files.get("model.safetensors"), new RegExp(`not ${PINNED.qwen3.weights}`));
  }),
);

test(
  "a mirror's password is sent to it, and appears in no message",
  withHub(({ hub }) =>
    withEnv({ HF_ENDPOINT: hub.url.replace("//", "//class:open%40sesame@") }, async () => {
      const files = await openFiles("org/model");
      await assert.rejects(files.get("absent"), ({ message }) =>
        message.startsWith(`${hub.url} has no absent`));
      assert.equal(hub.requests[0].authorization, `Basic ${btoa("class:open@sesame")}`);
    })
  ),
);
