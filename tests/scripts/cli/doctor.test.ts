import assert from "node:assert/strict";
import { test } from "node:test";
import { checkProxy, checkTrust } from "../../../scripts/cli/common/network.ts";
import { withEnv } from "../../support/environment.ts";

test("doctor says when the runtime will ignore the proxy, and never shows its password", async () => {
  const env = { HTTPS_PROXY: "http://me:secret@127.0.0.1:1", NODE_USE_ENV_PROXY: "", NODE_OPTIONS: "" };
  const finding = (more, ...runtime) => withEnv({ ...env, ...more }, () => checkProxy(...runtime).join(" "));
  const told = { NODE_USE_ENV_PROXY: "1" };
  assert.match(await finding(told, "node", "20.19.0"), /^note node 20.19.0 ignores HTTPS_PROXY/);
  assert.match(await finding({}, "node", "22.21.0"), /^note .*NODE_USE_ENV_PROXY=1/);
  assert.equal(await finding(told, "node", "24.0.0"), "ok downloads go through HTTPS_PROXY");
  assert.equal(await finding({}, "deno", "2.9.0"), "ok downloads go through HTTPS_PROXY");
});

test("doctor names the runtime's own remedy for a school's certificate", async () => {
  const env = { DENO_CERT: "", DENO_TLS_CA_STORE: "", NODE_EXTRA_CA_CERTS: "" };
  const finding = (more, runtime) => withEnv({ ...env, ...more }, () => checkTrust(runtime).join(" "));
  assert.match(await finding({}, "deno"), /set DENO_TLS_CA_STORE=system/);
  assert.match(await finding({ DENO_TLS_CA_STORE: "system" }, "node"), /set NODE_EXTRA_CA_CERTS/);
  assert.match(
    await finding({ NODE_EXTRA_CA_CERTS: "gone.pem" }, "bun"),
    /^note .*gone.pem, which is not there/,
  );
});
