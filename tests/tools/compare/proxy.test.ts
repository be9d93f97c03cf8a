// A proxy must not see what is meant for a server on this machine. Both are mocks.
import assert from "node:assert/strict";
import process from "node:process";
import { test } from "node:test";
import { openServer } from "../../../lib/tools/serving.ts";
import { tokenwalk } from "../../support/command.ts";
import { SMOLLM2 } from "../../support/inputs.ts";
import { withMock } from "./support.ts";

const notFound = () => undefined;
const withServerAndProxy = (use) =>
  withMock(notFound, (url, atServer) =>
    withMock(notFound, async (proxy, atProxy) => {
      await use(url, { HTTP_PROXY: proxy, http_proxy: proxy, NO_PROXY: "", no_proxy: "" }, atServer);
      assert.deepEqual(atProxy, []);
    }));

test("--server reaches a local server directly when a proxy is set", () =>
  withServerAndProxy(async (url, env, atServer) => {
    await tokenwalk(["check", "--model", SMOLLM2, "--server", url], { env });
    assert.ok(atServer.length > 0);
  }));

test("openServer refuses to reach a local server through a proxy", () =>
  withServerAndProxy(async (url, env) => {
    const before = Object.keys(env).map((name) => [name, process.env[name] ?? ""]);
    Object.assign(process.env, env);
    try {
      await assert.rejects(openServer(url), /Add 127\.0\.0\.1 to the environment variable NO_PROXY/);
    } finally {
      Object.assign(process.env, Object.fromEntries(before));
    }
  }));
