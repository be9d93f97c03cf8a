// Servers that cannot be run here, and servers that misbehave, as mocks.
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { applyChatTemplate, loadTokenizer, parseJson } from "../../../lib/mod.ts";
import { compareWithServer, openServer } from "../../../lib/tools/serving.ts";
import { tokenwalk } from "../../support/command.ts";
import { user } from "../../support/chat.ts";
import { SMOLLM2, withFolder } from "../../support/inputs.ts";
import { causesOf, withMock } from "./support.ts";

const tokenizer = await loadTokenizer(SMOLLM2);
const BODY = { messages: [user("Hi")] };
const idsOf = ({ messages }) =>
  applyChatTemplate(tokenizer, messages, { add_generation_prompt: true }).input_ids;
const ask = async (url, body = BODY, options = {}) =>
  compareWithServer(tokenizer, await openServer(url, options), body);
const KEY = "sk-tide-0123456789";

const command = (url, body = BODY) =>
  withFolder((cwd) => {
    writeFileSync(join(cwd, "request.json"), JSON.stringify(body));
    const env = { TOKENWALK_API_KEY: KEY };
    return tokenwalk(["diff", "request.json", "--model", "smollm2", "--server", url], { cwd, env });
  });

/** After vLLM's TokenizeChatRequest and TokenizeResponse. Unlike vLLM, it renders with our own steps. */
function vllm(path, body) {
  if (path === "/v1/models") return { data: [{ id: "smol", owned_by: "vllm" }] };
  if (path !== "/tokenize") return undefined;
  const tokens = [...body.add_special_tokens ? [1] : [], ...idsOf(body)];
  return { count: tokens.length, max_model_len: 8192, tokens, token_strs: null };
}

test("vLLM's IDs are compared, and it is said to be untried", () =>
  withMock(vllm, async (url) => {
    assert.match((await openServer(`${url}/v1/`)).caveat, /untried/);
    const { same, compared } = await ask(url);
    assert.deepEqual([same, compared], [true, "ids"]);
    assert.deepEqual(causesOf(await ask(url, { ...BODY, add_special_tokens: true })), ["bos-twice"]);
  }));

test("an endpoint at the end of an address is left off, and another path is named", () =>
  withMock(vllm, async (url) => {
    for (const path of ["/v1/completions", "/v1/models", "/completion"]) {
      assert.equal((await openServer(url + path)).url, url);
    }
    await assert.rejects(ask(`${url}/health`), /is \/health a part of it/);
  }));

const counting = (more) => (path, body) =>
  path === "/v1/chat/completions" ? { usage: { prompt_tokens: idsOf(body).length + more } } : undefined;

test("any other server gives only a count, and extra_body is sent as written, with a warning", async () => {
  await withMock(counting(0), async (url, seen) => {
    const { code, output } = await command(url, { ...BODY, stream: true, extra_body: { top_k: 1 } });
    assert.equal(code, 0, output);
    assert.match(output, /only a count/);
    assert.match(output, /Only OpenAI's client unpacks extra_body/);
    assert.deepEqual(JSON.parse(seen.at(-1).text), {
      ...BODY,
      stream: false,
      max_tokens: 1,
      extra_body: { top_k: 1 },
    });
    assert.equal(seen.at(-1).key, `Bearer ${KEY}`);
  });
  await withMock(counting(2), async (url, seen) => {
    const found = await ask(url, { ...BODY, temperature: parseJson("[1.0]")[0] });
    assert.deepEqual([found.same, causesOf(found)], [false, ["other-count"]]);
    assert.match(seen.at(-1).text, /"temperature": ?1\.0/);
  });
});

test("a redirect is named and not followed", () =>
  withMock(
    counting(0),
    (target, reached) =>
      withMock(
        (path, _, response) => response.writeHead(307, { location: target + path }).end(),
        async (url) => {
          const { code, output } = await command(url);
          assert.deepEqual([code, reached], [2, []]);
          assert.match(output, /no redirect is followed/);
        },
      ),
  ));

test("a refusal is named, without the key or the escapes that it echoes", () => {
  const refuse = (_, __, response) =>
    response.writeHead(401).end(JSON.stringify({ error: { message: `\x1b[2J\x9bBad key ${KEY}` } }));
  return withMock(refuse, async (url) => {
    const { code, output } = await command(url);
    assert.equal(code, 2);
    assert.match(output, /refused the request \(HTTP 401\).*Bad key \[key\].*TOKENWALK_API_KEY/);
    assert.deepEqual([KEY, "\x1b", "\x9b"].filter((text) => output.includes(text)), []);
  });
});

test("silence, a strange reply and a bad address are each named", async () => {
  const fails = (answer, pattern, options) =>
    withMock(answer, (url) => assert.rejects(ask(url, BODY, options), pattern));
  await fails((_, __, response) => response, /timed out/, { timeout: 0.2 });
  await fails(
    (_, __, response) => response.end("<html>"),
    /strange reply, which is no JSON object: "<html>"/,
  );
  await fails(() => ({ usage: { prompt_tokens: "many" } }), /strange reply: its usage.prompt_tokens/);
  await fails(
    (path) => path === "/v1/models" ? { data: [{ id: "a" }, { id: "b" }] } : undefined,
    /--server-model/,
  );
  await assert.rejects(openServer("ftp://127.0.0.1"), /no HTTP URL/);
});
