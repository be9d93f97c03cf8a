// Each difference that was seen between Python and llama.cpp or Ollama, against the real programs.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { loadTokenizer, parseJson } from "../../../lib/mod.ts";
import { compareWithServer, openServer } from "../../../lib/tools/serving.ts";
import { tokenwalk } from "../../support/command.ts";
import { assistant, calling, system, tool, user } from "../../support/chat.ts";
import { needsShared, ROOT, shared, sharedText, SMOLLM2 } from "../../support/inputs.ts";
import { causesOf } from "../../tools/compare/support.ts";
import { needsProgram, withLlamaCpp, withOllama } from "./support.ts";

const smollm2 = await loadTokenizer(SMOLLM2);
const llama = needsProgram("llama-server");
const withCorpus = { skip: llama.skip || needsShared.skip };
const HI = user("Hi");
const PREFILL = { messages: [HI, assistant("It is ")] };
const PATIENT = { timeout: 300 };

/** Both sides get the same template. `expect` wants exactly these causes, and gives the first difference. */
function withTemplate(name, use) {
  const path = ["templates/templates", `${name}.jinja`];
  return withLlamaCpp(["--chat-template-file", shared(...path)], async (url) => {
    const server = await openServer(url, PATIENT);
    await use(async (body, causes) => {
      const found = await compareWithServer(smollm2, server, body, { chat_template: sharedText(...path) });
      assert.deepEqual(causesOf(found), causes, JSON.stringify(found.differences, null, 1));
      assert.deepEqual([found.same, found.compared], [!causes.length, "ids"]);
      return found.differences[0];
    });
  });
}

test(
  "llama.cpp's floats, schemas, arguments and developer role are explained",
  withCorpus,
  () =>
    withTemplate("llamacpp--Qwen-Qwen3-0.6B", async (expect) => {
      await expect({ messages: [system("Be brief."), HI] }, []);
      const round = (given) => ({ messages: [HI, calling(given), tool("noon")] });
      for (
        const [sent, written] of [["2.0", "2}"], ["47.3768866", "47.3769"], ["1234567.891", "1.23457e+06"]]
      ) {
        const { place, detail } = await expect(round(parseJson(`{"x": ${sent}}`)), ["floats-rounded"]);
        assert.equal(place, "messages[1].tool_calls[0].function.arguments.x");
        assert.ok(detail.split("they have")[1].includes(written), detail);
      }
      const parameters = { type: "object", properties: {} };
      const whole = { name: "tide", description: "Tides.", parameters };
      for (
        const changed of [
          { function: whole, type: "function" },
          { type: "function", function: { ...whole, strict: true } },
          { type: "function", function: { name: "tide", parameters } },
        ]
      ) {
        assert.match(
          (await expect({ messages: [HI], tools: [changed] }, ["tools-rewritten"])).place,
          /^tools\[0\]/,
        );
      }
      await expect(round('{"port":"Oban"}'), ["arguments-rewritten"]);
      await expect(round('{"port":"Oban","x":47.3768866}'), ["arguments-rewritten", "floats-rounded"]);
      await expect({ messages: [{ role: "developer", content: "Be brief." }, HI] }, ["developer-role"]);
      const off = { chat_template_kwargs: { enable_thinking: false } };
      await expect({ messages: [HI], ...off }, []);
      await expect({ messages: [HI], extra_body: off }, ["extra-body"]);
    }),
);

test(
  "llama.cpp's joined parts and untrimmed prefill are explained on Gemma 3",
  withCorpus,
  () =>
    withTemplate("trl--gemma3", async (expect) => {
      const parts = ["One.", "Two."].map((text) => ({ type: "text", text }));
      assert.match(
        (await expect({ messages: [user(parts)] }, ["parts-joined"])).place,
        /^messages\[0\].content/,
      );
      await expect(PREFILL, ["prefill-space"]);
    }),
);

test(
  "llama.cpp's date and untrimmed prefill are explained on Llama 3.1",
  withCorpus,
  () =>
    withTemplate("trl--llama3_1", async (expect) => {
      assert.match((await expect({ messages: [HI] }, ["date"])).place, /^template line \d+/);
      await expect(PREFILL, ["date", "prefill-space"]);
    }),
);

test(
  "llama.cpp's empty analysis turn is explained on gpt-oss",
  withCorpus,
  () =>
    withTemplate("trl--gptoss", async (expect) => {
      assert.match(
        (await expect({ messages: [HI, assistant("It is")] }, ["prefill-framing"])).detail,
        /analysis/,
      );
    }),
);

test(
  "a BOS that only tokenising adds, and Python's other IDs, are explained",
  llama,
  () =>
    withLlamaCpp(["--override-kv", "tokenizer.ggml.add_bos_token=bool:true"], async (url) => {
      const server = await openServer(url, PATIENT);
      const body = { messages: [user("Steps:\n\n1. Go")] };
      const byFile = await compareWithServer(await loadTokenizer(SMOLLM2, { like: "file" }), server, body);
      assert.deepEqual([byFile.same, causesOf(byFile)], [true, ["bos-outside-text"]]);
      const byPython = await compareWithServer(smollm2, server, body);
      assert.deepEqual([byPython.same, byPython.same_text], [false, true]);
      assert.deepEqual(causesOf(byPython), ["two-readings", "bos-outside-text"]);

      const { code, output } = await tokenwalk(["check", "--model", "smollm2", "--server", `${url}/v1`]);
      assert.equal(code, 1, output);
      assert.match(output, /several turns +same\n[^]*content parts +differs +text parts were joined/);
    }),
);

test(
  "Ollama's own template is found to lose the default system message",
  needsProgram("ollama"),
  () =>
    withOllama(async (url) => {
      const server = await openServer(url, PATIENT);
      const lost = await compareWithServer(smollm2, server, { messages: [HI] });
      assert.deepEqual([server.kind, lost.compared, causesOf(lost)], ["Ollama", "text", ["default-system"]]);
      assert.ok((await compareWithServer(smollm2, server, { messages: [system("Be brief."), HI] })).same);
      const parts = user(["One.", "Two."].map((text) => ({ type: "text", text })));
      const joined = await compareWithServer(smollm2, server, { messages: [system("Be brief."), parts] });
      assert.deepEqual(causesOf(joined), ["parts-joined"]);
      const limits = { think: false, max_completion_tokens: 500 };
      const inParts = [system("Be brief."), user([{ type: "text", text: "Hi" }])];
      assert.ok((await compareWithServer(smollm2, server, { messages: inParts, ...limits })).same);
    }),
);

test("the lesson's recorded reply is what llama.cpp gives", llama, () => {
  const sample = (name) => join(ROOT, "data/samples", name);
  const read = (name) => parseJson(readFileSync(sample(`llama-cpp/${name}.json`), "utf8"));
  return withLlamaCpp(["--chat-template-file", sample("templates/tools-json.jinja")], async (url) => {
    const { prompt } = await (await openServer(url, PATIENT)).ask(read("request"));
    assert.equal(prompt, read("reply").prompt);
  });
});
