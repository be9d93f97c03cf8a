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

/**
 * After vLLM's source, but it renders with our own steps. As there, only the chat route reads `documents`, here by
 * adding a token. `hasRender` and `returnsIds` are what later versions added.
 */
const vllmOf = ({ hasRender, returnsIds }) => (path, body) => {
  if (path === "/v1/models") return { data: [{ id: "smol", owned_by: "vllm" }] };
  if (path === "/tokenize") return { tokens: idsOf(body) };
  if (!path.startsWith("/v1/chat/completions")) return undefined;
  const ids = [...body.add_special_tokens ? [1] : [], ...idsOf(body), ...body.documents ? [99] : []];
  if (path.endsWith("/render")) return hasRender ? { token_ids: ids } : undefined;
  assert.equal(body.max_tokens, 1);
  return {
    usage: { prompt_tokens: ids.length },
    prompt_token_ids: returnsIds && body.return_token_ids ? ids : null,
  };
};
const vllm = vllmOf({ hasRender: true });

test("vLLM's chat route is compared, in the best way that its version has", async () => {
  for (const [version, how] of [[{ hasRender: true }, "ids"], [{ returnsIds: true }, "ids"], [{}, "count"]]) {
    await withMock(vllmOf(version), async (url, seen) => {
      assert.match((await openServer(`${url}/v1/`)).caveat, /untried/);
      const { same, compared } = await ask(url, { ...BODY, max_tokens: -1 });
      assert.deepEqual([same, compared], [true, how]);
      assert.equal((await ask(url, { ...BODY, documents: [{ text: "Tides" }] })).same, false);
      assert.equal(seen.some(({ path }) => path === "/v1/chat/completions"), !version.hasRender);
      if (how === "ids") {
        assert.deepEqual(causesOf(await ask(url, { ...BODY, add_special_tokens: true })), ["bos-twice"]);
      }
    });
  }
});

test("TabbyAPI is not taken for llama.cpp, and is asked for its usage", () => {
  function tabby(path, body) {
    if (path === "/props") return { total_slots: 1, chat_template: "{{ messages }}" };
    if (path !== "/v1/chat/completions") return undefined;
    return { usage: body.stream_options?.include_usage ? { prompt_tokens: idsOf(body).length } : null };
  }
  return withMock(tabby, async (url) => {
    assert.deepEqual([(await openServer(url)).kind, (await ask(url)).same], ["OpenAI-style", true]);
  });
});

const ollamaOf = (rendered_template) => (path) =>
  path === "/api/version"
    ? { version: "0.24.0" }
    : path.includes("chat")
    ? { _debug_info: { rendered_template }, usage: { prompt_tokens: 1 }, prompt_eval_count: 1 }
    : undefined;

test("Ollama's OpenAI-style route gets its own names for think and for the limit", () =>
  withMock(ollamaOf("Hi"), async (url, seen) => {
    const messages = [user([{ type: "text", text: "Hi" }])];
    await ask(url, { messages, think: false, max_completion_tokens: 500 });
    const sent = JSON.parse(seen.findLast(({ path }) => path === "/v1/chat/completions").text);
    assert.deepEqual(sent, { messages, stream: false, max_tokens: 1, reasoning_effort: "none" });
    await ask(url, { ...BODY, think: false });
    assert.equal(JSON.parse(seen.findLast(({ path }) => path === "/api/chat").text).think, false);
  }));

test("a prompt that is megabytes longer than ours is refused", () =>
  withMock(ollamaOf("tide ".repeat(1.2e6)), (url) => assert.rejects(ask(url), /longer than ours/)));

test("a request that names stored input is not the same, though the counts agree", () =>
  withMock(counting(0), async (url) => {
    const { code, output } = await command(url, { input: "Hi", previous_response_id: "resp_1" });
    assert.equal(code, 1, output);
    assert.match(output, /the server adds input that it has stored/);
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
