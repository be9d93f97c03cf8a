// What a chat app needs. The model is tiny and random, with Qwen3's vocabulary, and a processor tells it what to write.
import assert from "node:assert/strict";
import { test } from "node:test";
import { chat, decode, encode } from "../../lib/mod.ts";
import { RECIPES, withModel } from "../core/model/tiny.ts";
import { assistant, qwen, tool, user } from "../support/chat.ts";
import { warningsOf } from "../support/environment.ts";

const END = 151645;
const recipe = {
  config: { ...RECIPES.llama.config, vocab_size: 151936, hidden_size: 16, max_position_embeddings: 2048 },
  generation_config: { eos_token_id: END },
  dtype: "BF16",
};
const parameters = { type: "object", properties: { port: { enum: ["Oban", "Cork"] } }, required: ["port"] };
const tools = ["tide", "wind"].map((name) => ({ type: "function", function: { name, parameters } }));
const CALL = '<tool_call>\n{"name": "tide", "arguments": {"port": "Oban"}}\n</tool_call>';
const asked = [user("Tide at Oban?")];

/** Makes the text, and then the stop token, the likeliest. A grammar can still forbid them. */
function writing(text) {
  const ids = encode(qwen, text).input_ids;
  let step = 0;
  return { logits_processor: (_, [scores]) => void (scores[ids[step++] ?? END] += 1000) };
}
const kinds = ({ problems }) => problems.map(({ kind }) => kind);
const fitting = (schema) => ({
  response_format: { type: "json_schema", json_schema: { name: "answer", schema } },
});

test("chat", (t) =>
  withModel(recipe, async (model) => {
    const ask = (options, messages = asked) => chat(model, qwen, messages, options);

    await t.test("says why a reply ended", async () => {
      const replies = [
        await ask(writing("At six.")),
        await ask({ ...writing("At six."), max_new_tokens: 1 }),
        await ask({ ...writing(CALL), tools }),
        await ask(writing(CALL)),
      ];
      assert.deepEqual(replies.map((one) => one.finish_reason), ["stop", "length", "tool_calls", "stop"]);
    });

    await t.test("neither streams nor keeps a stop string", async () => {
      const cases = [
        ["One two three four", ["wo thr"], "One t"],
        ["One two three", ["two four"], "One two three"],
        ["One two", ["two four"], "One two"],
        ["One two three", ["three", "e two three"], "On"],
        ["潮🌊汐", ["🌊"], "潮"],
        ["Six<|im_start|>user", ["<|im_start|>user"], "Six"],
        ["User: hi", ["\nUser:"], ""],
      ];
      for (const [written, stop_strings, kept] of cases) {
        let streamed = "";
        const reply = await ask({ ...writing(written), stop_strings, on_text: (text) => streamed += text });
        assert.deepEqual([streamed, reply.text, reply.message.content], [kept, kept, kept]);
        assert.deepEqual([reply.messages[1], reply.finish_reason, reply.problems], [
          assistant(kept),
          "stop",
          [],
        ]);
      }
      const cut = await ask({ ...writing(CALL), tools, stop_strings: "</tool_call>" });
      assert.match(cut.problems[0].message, /A stop string ended it/);
    });

    await t.test("keeps what was written when it is aborted", async () => {
      const controller = new AbortController();
      const on_text = (text) => text === " two" && controller.abort();
      const reply = await ask({ ...writing("One two three"), signal: controller.signal, on_text });
      assert.deepEqual([reply.finish_reason, reply.messages[1], kinds(reply)], [
        "abort",
        assistant("One two"),
        ["cut_reply"],
      ]);
      assert.deepEqual((await ask({ signal: controller.signal })).messages, asked);
    });

    await t.test("streams reasoning, content and calls apart", async () => {
      const events = [];
      const on_event = (event) => events.push(event);
      const reply = await ask({
        ...writing(`<think>\nHm, so.\n</think>\n\nOn it.\n${CALL}`),
        tools,
        on_event,
      });
      const closed = events.filter(({ type }) => type === "region_close").map(({ value }) => value);
      assert.deepEqual(closed, ["Hm, so.", "On it.", reply.message.tool_calls[0]]);
      assert.equal(
        events.filter(({ dirty }) => dirty === false).map(({ text }) => text).join(""),
        "Hm, so.On it.",
      );
    });

    await t.test("reads only what is new, and writes the same IDs as without a cache", async () => {
      const options = { max_new_tokens: 4 };
      async function check(messages, last) {
        const reply = await ask(options, messages);
        const read = [...last.input_ids, ...last.new_ids.slice(0, -1)];
        const shared = reply.input_ids.findIndex((id, i) =>
          id !== read[i] || i === reply.input_ids.length - 1
        );
        const without = await ask({ ...options, use_cache: false }, messages);
        assert.deepEqual([reply.cached_tokens, without.cached_tokens], [shared, 0]);
        assert.deepEqual(reply.new_ids, without.new_ids);
        assert.ok(Math.abs(reply.steps[0].probability / without.steps[0].probability - 1) < 1e-4);
        return reply;
      }
      const first = await ask(writing("At six."));
      const second = await check([...first.messages, user("And Cork?")], first);
      assert.equal(second.cached_tokens, first.input_ids.length + 3);
      const edited = await check([user("Tide at Cork?"), ...second.messages.slice(1, 3)], second);
      await check(edited.messages.slice(0, 3), edited);
      const thought = await ask(writing("<think>\nHm.\n</think>\n\nSix."));
      assert.equal(
        (await check([...thought.messages, user("Sure?")], thought)).cached_tokens,
        thought.input_ids.length,
      );
    });

    await t.test("does not mix two chats, and recovers from a turn that failed", async () => {
      const chats = [asked, [user("Tide at Cork, please?")]];
      const idsOf = async (more) =>
        (await Promise.all(chats.map((one) => ask({ max_new_tokens: 4, ...more }, one)))).map((one) =>
          one.new_ids
        );
      const expected = await idsOf({ use_cache: false });
      assert.deepEqual([await idsOf(), await idsOf()], [expected, expected]);
      await assert.rejects(ask({ on_text: () => assert.fail("mine") }), /mine/);
      assert.deepEqual(await idsOf(), expected);
    });

    await t.test("holds a reply to a schema, and tells what it forbade", async () => {
      const schema = {
        type: "object",
        properties: { port: { enum: ["Oban", "東京"] }, high: { type: "boolean" } },
        required: ["port", "high"],
      };
      const reply = await ask({ ...writing("Sure"), ...fitting(schema), enable_thinking: false });
      assert.deepEqual([Object.keys(JSON.parse(reply.text)), reply.problems], [["port", "high"], []]);
      const { count, probability, candidates } = reply.steps[0].forbidden;
      assert.deepEqual([decode(qwen, [candidates[0].id]), Math.round(probability), count > 151900], [
        "Sure",
        1,
        true,
      ]);

      const continued = await ask({ ...fitting(schema), enable_thinking: false }, [
        ...asked,
        assistant('{"port": "東'),
      ]);
      assert.equal(JSON.parse(continued.message.content).port, "東京");
      await assert.rejects(
        ask(fitting(schema), [...asked, assistant("Well")]),
        /does not fit. Remove the prefill/,
      );
    });

    await t.test("lets no control token into the JSON, and no stop token before its end", async () => {
      for (const control of ["<|im_end|>", "<|im_start|>"]) {
        const options = { ...writing(`"a${control}`), ...fitting({ type: "string" }), max_new_tokens: 2 };
        const { steps } = await ask({ ...options, enable_thinking: false });
        assert.equal(decode(qwen, [steps[1].forbidden.candidates[0].id]), control);
      }
    });

    await t.test("forces a call after free reasoning, or forbids one", async () => {
      const tool_choice = { type: "function", function: { name: "wind" } };
      const forced = await ask({
        ...writing("<think>\nNo {tool} at all.\n</think>\n\nIt is six."),
        tools,
        tool_choice,
      });
      assert.deepEqual(
        [forced.message.reasoning_content, forced.message.tool_calls[0].function.name, forced.finish_reason],
        ["No {tool} at all.", "wind", "tool_calls"],
      );
      const none = await ask({ ...writing(CALL), tools, tool_choice: "none", max_new_tokens: 2 });
      assert.doesNotMatch(none.text, /<tool_call>/);
    });

    await t.test("refuses what it cannot hold a reply to, and reports what the grammar missed", async () => {
      await assert.rejects(ask(fitting({ type: "strng" })), /Unsupported type "strng"/);
      await assert.rejects(
        ask({ response_format: { type: "json_schema", schema: {} } }),
        /json_schema.schema is undefined/,
      );
      await assert.rejects(ask({ tool_choice: "required" }), /there are no tools/);
      await assert.rejects(ask({ tools, tool_choice: { function: { name: "tides" } } }), /Use tide\./);
      const reply = await ask({
        ...writing("[1, 1]"),
        ...fitting({ type: "array", items: { type: "integer" }, uniqueItems: true }),
      });
      assert.deepEqual([reply.text, kinds(reply)], ["[1, 1]", ["bad_format"]]);
    });

    await t.test("names its own option for one of OpenAI's", async () => {
      const warnings = await warningsOf(() => ask({ ...writing(""), max_tokens: 3, stop: "." }));
      assert.match(
        warnings.join(),
        /max_tokens has no effect.*max_new_tokens.*stop has no effect.*stop_strings/,
      );
    });

    await t.test("warns again when the same call is run again", async () => {
      const messages = [user("And?")];
      for (let run = 0; run < 2; run++) {
        const warnings = await warningsOf(() => ask({ ...writing("Six."), enable_thinkng: true }, messages));
        assert.equal(warnings.length, 1);
      }
    });

    await t.test("warns once in a loop, and takes back whatever it wrote", async () => {
      let messages = [];
      const replies = [
        "",
        " \n",
        "<think>\nHm.",
        "<think>\nHm.\n</think>\n\n",
        "a</think>b",
        CALL,
        "<tool_call>{",
        "Six.",
      ];
      const warnings = await warningsOf(async () => {
        for (const text of replies) {
          const next = messages.at(-1)?.tool_calls ? tool("6") : user("And?");
          ({ messages } = await ask({ ...writing(text), tools, temperature: 0.5, enable_thinkng: true }, [
            ...messages,
            next,
          ]));
        }
      });
      assert.equal(warnings.length, 2, warnings.join("\n"));
    });
  }));
