import assert from "node:assert/strict";
import { test } from "node:test";
import { chatTokens, meanDivergences } from "../../../scripts/dev/bench/kl.ts";
import { needsShared } from "../../support/inputs.ts";

test(
  "SmolLM2 in 8 bits stays within the stated KL on a real chat",
  { ...needsShared, timeout: 600_000 },
  async () => {
    const [cpu, wasm] = await meanDivergences(await chatTokens(120), ["cpu", "wasm"]);
    assert.ok(cpu > 0 && cpu <= 0.01, `cpu: ${cpu}`);
    assert.ok(wasm > 0 && wasm <= 0.03, `wasm: ${wasm}`);
  },
);
