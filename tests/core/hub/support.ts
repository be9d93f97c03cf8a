// A small model on a mock hub, and an empty cache.
import assert from "node:assert/strict";
import { cpSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { withEnv } from "../../support/environment.ts";
import { startHub } from "../../support/hub.ts";
import { ROOT, withFolder } from "../../support/inputs.ts";

export const BYTES = Uint8Array.from({ length: 400_000 }, (_, i) => i % 251);
export const TEMPLATE = "{{ messages[0].content }}!";
export const same = (file) => assert.deepEqual(new Uint8Array(readFileSync(file.path ?? file)), BYTES);

export const withHub = (use) => () =>
  withFolder(async (folder) => {
    const repo = join(folder, "repo");
    mkdirSync(join(repo, "more"), { recursive: true });
    writeFileSync(join(repo, "config.json"), '\ufeff{"a": 1}');
    writeFileSync(join(repo, "tokenizer.json"), "{}");
    writeFileSync(join(repo, "more/rag.jinja"), "R");
    writeFileSync(join(repo, "big"), BYTES);
    const chat = join(folder, "chat");
    cpSync(join(ROOT, "data/samples/tiny-bert"), chat, { recursive: true });
    writeFileSync(join(chat, "chat_template.jinja"), TEMPLATE);
    const hub = await startHub({ "org/model": repo, "org/chat": chat, "Qwen/Qwen3-0.6B": repo });
    const HF_HOME = join(folder, "home");
    const cached = (...path) => join(HF_HOME, "hub/models--org--model", ...path);
    try {
      const env = { HF_ENDPOINT: hub.url, HF_HOME, HF_HUB_CACHE: undefined, HF_HUB_OFFLINE: undefined };
      await withEnv(env, () => use({ hub, folder, repo, chat, cached }));
    } finally {
      await hub.close();
    }
  });
