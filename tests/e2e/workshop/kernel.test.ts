import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { once } from "node:events";
import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { connect } from "node:net";
import { join, relative } from "node:path";
import process from "node:process";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import { kernelSpec, runtimeCommand, THIS_RUNTIME } from "../../../scripts/kernel/spec.ts";
import { createMessage, pack, unpack } from "../../../scripts/kernel/wire.ts";
import { dial } from "../../../scripts/kernel/zmtp.ts";
import { startKernel } from "../../../scripts/verify/client.ts";
import { openLocalKernels } from "../../../scripts/verify/kernels.ts";
import { collectOutputs, plainText } from "../../../scripts/verify/outputs.ts";
import { RECIPES, withCheckpoint } from "../../core/model/tiny.ts";
import { QWEN3, ROOT, withFolder } from "../../support/inputs.ts";
import { isRunning, needs, run, start, until } from "../../support/command.ts";

function withKernel(runtime, use) {
  return withFolder(async (folder) => {
    const kernel = await startKernel(kernelSpec(runtime), folder);
    async function cell(code, onMessage = () => {}) {
      const messages = [];
      const reply = await kernel.request("execute_request", { code }, {
        onMessage: (message) => (messages.push(message), onMessage(message)),
      });
      const { outputs } = collectOutputs(messages);
      return { ...reply, messages, outputs, text: plainText(outputs) };
    }
    try {
      await use({ kernel, cell, folder, runtime });
    } finally {
      await kernel.stop();
    }
  });
}

const fromFolder = (folder, path) => JSON.stringify(relative(folder, join(ROOT, path)).replaceAll("\\", "/"));

/** These share one kernel on each runtime, in this order. */
const BEHAVIOURS = {
  async "cells import tokenwalk, arquero and node: modules wherever they lie"({ cell }) {
    const { text } = await cell(`
      import { encode, loadTokenizer } from "tokenwalk";
      import * as aq from "arquero";
      import { basename } from "node:path";
      const tokenizer = await loadTokenizer(${JSON.stringify(QWEN3)});
      const encoding = encode(tokenizer, "你好，世界！");
      const table = aq.table({ id: encoding.input_ids });
      basename("a/b")`);
    assert.equal(text, "b\n");
    assert.equal((await cell('table.array("id").join()')).text, "108386,3837,99489,6313\n");
  },

  async "arquero can read a cell's functions as table expressions"({ cell }) {
    const { text } = await cell(`const { op } = aq;
      aq.table({ n: [4, 9] }).derive({ n: (d) => Math.sqrt(d.n) + +op.sum(d.n) + +aq.op.count() }).array("n").join()`);
    assert.equal(text, "17,18\n");
  },

  async "a variable keeps its type, though that comes from a package that no cell imported"({ cell }) {
    await cell(`
      import { table as makeTable } from "tokenwalk";
      const grouped = makeTable([{ id: 1 }, { id: 2 }]).groupby("id");
      const groups = grouped.groups();
      const tensor = encode(tokenizer, "你好", { return_tensors: "pt" }).input_ids;`);
    assert.equal((await cell("[groups.size, ...tensor.dims].join()")).text, "2,1,1\n");
    for (const name of ["grouped", "groups", "tensor"]) {
      assert.match((await cell(`${name}.nope;`)).text, /Property 'nope' does not exist/);
    }
  },

  async "a relative path gives the same library, or the learner's own module"({ cell, folder }) {
    writeFileSync(join(folder, "mine.ts"), "export const answer: number = 42;");
    const { text } = await cell(`
      import * as library from ${fromFolder(folder, "lib/mod.ts")};
      import { answer } from "./mine.ts";
      [library.encode === encode, answer].join()`);
    assert.equal(text, "true,42\n");
  },

  async "names from earlier cells work in shorthands and destructuring"({ cell }) {
    await cell("const one = 1; const pair = { left: 2 }; let sum = 0;");
    const { text } = await cell(`
      const { left: two } = pair;
      for await (const n of [one, two]) sum += n;
      JSON.stringify({ one, two, sum })`);
    assert.equal(text, '{"one":1,"two":2,"sum":3}\n');
  },

  async "a type error names its line, and the cell does not run"({ cell }) {
    const { status, text } = await cell('console.log("ran");\ntokenizer.nope;');
    assert.equal(status, "error");
    assert.match(
      text,
      /^TypeScriptError: Line 2: Property 'nope' .* type 'Tokenizer'.*\n {2}tokenizer.nope;\n {12}\^{4}\n$/,
    );
  },

  async "a throw shows its message and cause, and its line"({ cell }) {
    const code = 'throw new RangeError("Too far.", { cause: new Error("Why.") })';
    const { status, outputs, text } = await cell(code);
    assert.deepEqual([status, outputs[0].ename], ["error", "RangeError"]);
    assert.equal(text, `RangeError: Too far.\nCaused by Error: Why.\nLine 1:\n  ${code}\n`);
  },

  async "a runtime error shows each line that led to it"({ cell }) {
    const { execution_count } = await cell(`interface Unused { a: 1 }
function fail(thrown: unknown) {
  throw thrown;
}
async function later(work: () => unknown) {
  await new Promise((go) => setTimeout(go));
  await work();
}`);
    const earlier = (line) => `Line ${line} of cell [${execution_count}]:`;
    const cases = [
      ['type A = 1;\r\n\r\nthrow new Error("boom")', "Error: boom", "Line 3:"],
      ["await 0;\nif (one) {\n  (null as any).x;\n}", /^TypeError/, "Line 3:"],
      ['if (one) {\n  fail("text");\n}', "Uncaught: 'text'", earlier(3), "Line 2:"],
      ["0;\nfail(undefined);", "Uncaught: undefined", earlier(3), "Line 2:"],
      ["if (one) {\n  await Promise.reject(7);\n}", "Uncaught: 7", "Line 2:"],
      ["if (one) {\n  encode(tokenizer, null);\n}", /^\w*Error: /, "Line 2:"],
      ['await later(() =>\n  JSON.parse("{"));', /^SyntaxError/, "Line 2:", earlier(7), "Line 1:"],
      ['0;\nimport "./absent.cjs";', /absent/, "Line 2:"],
    ];
    for (const [code, message, ...places] of cases) {
      const { traceback } = await cell(code);
      assert[message instanceof RegExp ? "match" : "equal"](traceback[0], message);
      assert.deepEqual(traceback.filter((line) => line.startsWith("Line ")), places, code);
      const line = code.split(/\r?\n/)[parseInt(places.at(-1).slice(5)) - 1];
      assert.equal(traceback.at(-1), `  ${line}`);
    }
  },

  async "after a throw, finished declarations of every kind stay, and the others are as they were"({ cell }) {
    const declare = (name, n) =>
      `const ${name}1 = ${n}; let [${name}2, { x: ${name}3 = ${n} }] = [${n}, {} as { x?: number }];
      for (var ${name}4 of [${n}]); function ${name}5() { return ${n}; } class ${name}6 { static n = ${n}; }
      enum ${name}7 { n = ${n} } namespace ${name}8 { export const n = ${n}; }`;
    const read = (name) =>
      `${name}1, ${name}2, ${name}3, ${name}4, ${name}5(), ${name}6.n, ${name}7.n, ${name}8.n`;
    await cell(`${declare("a", 1)} ${declare("b", 1)} const typed = "old";`);
    const { ename } = await cell(`import { sep } from "node:path"; ${declare("a", 2)}
      const fresh = 2, typed: number = JSON.parse(""), basename = 0, unset = 2; ${declare("b", 2)}`);
    assert.equal(ename, "SyntaxError");
    const { text } = await cell(
      `[${read("a")}, "|", ${read("b")}, "|", fresh, typed.at(0), basename("x"), sep.length].join("")`,
    );
    assert.equal(text, "22222222|11111111|2ox1\n");
    assert.match((await cell("unset")).text, /Cannot find name 'unset'/);
  },

  async "a function sees what a later cell assigned, and a name can be built on its old value"({ cell }) {
    await cell("let level = 1; const readLevel = () => level; hoisted(); function hoisted() {}");
    assert.equal((await cell("level = 5; readLevel()")).text, "5\n");
    assert.equal((await cell("const level = readLevel() + 1; readLevel()")).text, "6\n");
  },

  async "top-level names of every kind are read from holders, and keep JavaScript's rules"({ cell }) {
    const { text } = await cell(`import { extname } from "node:path";
      class Unit { static only = new Unit(); }
      function twice(n: number) { return 2 * n; }
      let near = 0, far = 0;
      ({ near, far = twice(2) } = { near: 1 } as { near: number; far?: number });
      const read = () => ({ near, far, unit: Unit.only instanceof Unit, twice: twice(1), extension: extname("a.b") });
      JSON.stringify([read(), String(read).match(/__holder_/g).length])`);
    assert.deepEqual(JSON.parse(text), [{ near: 1, far: 4, unit: true, twice: 2, extension: ".b" }, 6]);
    const early = await cell("const readLate = () => late; readLate(); const late = 1;");
    assert.equal(early.evalue, "late has no value yet.");
    assert.doesNotMatch((await cell("(near as any)()")).evalue, /holder/);
    await cell("declare const madeElsewhere: number; Object.assign(globalThis, { madeElsewhere: 5 });");
    assert.equal((await cell("const Set = madeElsewhere; Set")).text, "5\n");
    assert.equal((await cell("Set + 1")).text, "6\n");
  },

  async "tslab's display shows rich output, and a new display is overwritten"({ cell }) {
    const { outputs } = await cell(`import * as tslab from "tslab";
      tslab.display.html("<b>a</b>");
      const status = tslab.newDisplay();
      status.text("first");
      require("tslab").display.png(Uint8Array.of(1, 2, 255));
      status.text("second");`);
    assert.deepEqual(outputs.map(({ data }) => data), [
      { "text/html": "<b>a</b>" },
      { "text/plain": "second" },
      { "image/png": "AQL/" },
    ]);
  },

  async "jax-js is imported with its types, and takes a gradient"({ cell }) {
    const { text } = await cell(`import { grad, init, jit, numpy as np } from "@jax-js/jax";
      await init("wasm");
      const slope = jit(grad((x: np.Array) => np.sum(np.square(x))))(np.array([1, 2, 3]));
      String(slope.js())`);
    assert.equal(text, "2,4,6\n");
    assert.match((await cell("slope.nope")).text, /Property 'nope' does not exist/);
  },

  async "a stopped cell keeps what it had assigned, runs its finally, and does not go on"({ kernel, cell }) {
    await cell('const output = "old"; let release: () => void;');
    const { traceback } = await cell(
      `const greedy = "kept"; let cleaned = false; console.log("waiting");
      try { await new Promise<void>((go) => release = go); } finally { cleaned = true; }
      const output = "new";`,
      ({ content }) => content.text && kernel.request("interrupt_request"),
    );
    assert.deepEqual(traceback.slice(0, 2), ["The cell was stopped.", "Line 2:"]);
    const { text } = await cell(
      "release(); await new Promise((go) => setTimeout(go)); [greedy, cleaned, output].join()",
    );
    assert.equal(text, "kept,true,old\n");
  },

  async "a signal stops a generation within two tokens"({ cell }) {
    if (process.platform === "win32") return;
    await withCheckpoint(RECIPES.llama, async (checkpoint) => {
      await cell(`import { generateSteps, loadModel } from "tokenwalk";
        const model = await loadModel(${JSON.stringify(checkpoint)});`);
      const { ename } = await cell(`let steps = 0;
        for await (const _ of generateSteps(model, { input_ids: [1] }, { max_new_tokens: 40, eos_token_id: [] })) {
          if (++steps === 3) process.kill(process.pid, "SIGINT");
          // A real model's step keeps the thread this long.
          Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, steps < 3 ? 0 : 100);
        }`);
      assert.equal(ename, "Interrupted");
      assert.match((await cell("await model.dispose(); steps")).text, /^[345]\n$/);
    });
  },

  async "a signal breaks a loop that never awaits, except on Deno"({ kernel, cell, folder, runtime }) {
    if (runtime === "deno" || process.platform === "win32") return;
    const looping = cell('const before = 1; require("node:fs").writeFileSync("busy", ""); while (true) {}');
    await until(() => existsSync(join(folder, "busy")), "the loop to start");
    process.kill(kernel.pid, "SIGINT");
    assert.equal((await looping).ename, "Interrupted");
    assert.equal((await cell("before")).text, "1\n");
  },

  async "an unknown name that an entry point exports comes with its import"({ cell }) {
    const { text } = await cell("decodeStream(tokenizer);\nlet t: Tokenizer;\n({ truncate });\nnowhere;");
    for (const name of ["decodeStream", "Tokenizer", "truncate"]) {
      assert.ok(text.includes(`Add: import { ${name} } from "tokenwalk";`), text);
    }
    assert.match(text, /Cannot find name 'nowhere'.\n/);
  },

  async "Shift-Tab inside brackets describes the innermost call"({ kernel }) {
    const cases = {
      "encode(|": /encode\S*\(tokenizer: /,
      'encode(tokenizer, "😀|", {})': /encode\S*\(tokenizer: /,
      "encode(tokenizer, String(1), { | })": /encode\S*\(tokenizer: /,
      "encode(tokenizer, String(1)|": /encode\S*\(tokenizer: /,
      "encode(tokeni|zer)": /const tokenizer.*encode\S*\(tokenizer: /s,
      "console.log(Math.max(1, |))": /Math.max/,
      "encode(tokenizer); |": /^$/,
    };
    for (const [marked, expected] of Object.entries(cases)) {
      const request = { code: marked.replace("|", ""), cursor_pos: [...marked].indexOf("|") };
      const { data } = await kernel.request("inspect_request", request);
      assert.match(data["text/plain"] ?? "", expected, marked);
    }
  },

  async "ES modules with a top-level await can be imported, ours and the learner's"({ cell, folder }) {
    const installed = join(folder, "node_modules/slow");
    mkdirSync(installed, { recursive: true });
    writeFileSync(join(installed, "package.json"), '{ "name": "slow", "type": "module", "main": "main.js" }');
    writeFileSync(join(installed, "main.js"), "export default await 7;");
    writeFileSync(join(folder, "data.json"), '{ "n": 8 }');
    const { text } = await cell(`
      import { compile } from "vega-lite";
      import slow from "slow";
      import data from "./data.json";
      const vega = await import("vega");
      [compile({ data: { values: [] }, mark: "bar" }).spec.marks[0].type, typeof vega.parse, slow, data.n].join()`);
    assert.equal(text, "rect,function,7,8\n");
  },

  async "cells that waited behind a failed one are not run"({ cell }) {
    const replies = await Promise.all([cell("throw 1"), cell("sum = -1")]);
    assert.deepEqual(replies.map(({ status }) => status), ["error", "aborted"]);
    assert.equal((await cell("sum")).text, "3\n");
  },

  async "a stray rejection is shown, and the kernel lives"({ cell }) {
    const { text } = await cell(
      'Promise.reject(new Error("Stray.")); await new Promise((go) => setTimeout(go, 50))',
    );
    assert.match(text, /^Error: Stray.\nLine 1 of cell \[\d+\]:\n {2}Promise.reject/);
  },

  async "text and displays arrive in order, also a character split over two writes"({ cell }) {
    const { outputs } = await cell(`
      process.stdout.write(Uint8Array.of(0xc3));
      process.stdout.write(Uint8Array.of(0xa9));
      globalThis[Symbol.for("tokenwalk.display")]({ "text/html": "<b>mid</b>" });
      console.warn("careful");
      ({ [Symbol.for("Jupyter.display")]: async () => ({ "text/html": "<i>last</i>" }) })`);
    assert.deepEqual(
      outputs.map(({ name, output_type, text, data }) => [name ?? output_type, text ?? data["text/html"]]),
      [
        ["stdout", "é"],
        ["display_data", "<b>mid</b>"],
        ["stderr", "careful\n"],
        ["execute_result", "<i>last</i>"],
      ],
    );
  },

  async "large outputs arrive whole, in few messages"({ cell }) {
    const { text, messages } = await cell('for (let i = 0; i < 20000; i++) console.log(i); "x".repeat(5e6)');
    assert.ok(text === `${Array.from({ length: 20000 }, (_, i) => i).join("\n")}\n${"x".repeat(5e6)}\n`);
    assert.ok(messages.length < 2000);
  },

  async "completion and hover know the library's types, and count in code points"({ kernel }) {
    const code = '"😀"; encoding.input_';
    const completed = await kernel.request("complete_request", { code, cursor_pos: 20 });
    assert.deepEqual([completed.matches, completed.cursor_start, completed.cursor_end], [
      ["input_ids"],
      14,
      20,
    ]);
    const hover = await kernel.request("inspect_request", { code: "loadTokenizer", cursor_pos: 3 });
    assert.match(hover.data["text/plain"], /function loadTokenizer\(source: string.*Promise<Tokenizer>/);
  },

  async "an interrupt aborts the library's work, and variables survive"({ kernel, cell, folder }) {
    const interrupts = [() => kernel.request("interrupt_request")];
    if (process.platform !== "win32") interrupts.push(() => process.kill(kernel.pid, "SIGINT"));
    for (const interrupt of interrupts) {
      await cell(`import { interruptSignal } from ${fromFolder(folder, "lib/core/host/interrupt.ts")};
        const signal = interruptSignal();`);
      const { ename } = await cell(
        'console.log("waiting"); await new Promise(() => {})',
        ({ content }) => content.text && interrupt(),
      );
      assert.equal(ename, "Interrupted");
      assert.equal((await cell("[signal.aborted, one].join()")).text, "true,1\n");
    }
  },

  async "a message with a wrong signature is dropped in silence"({ kernel, cell }) {
    const { ip, key, shell_port } = kernel.connection;
    const replies = [];
    const shell = await dial("DEALER", ip, shell_port, (frames) => replies.push(unpack(key, frames)));
    const request = () => createMessage("execute_request", { code: "sum = -1" });
    const unsigned = pack(key, request()).with(1, Buffer.alloc(0));
    for (const frames of [pack("another key", request()), unsigned, [Buffer.from("noise")]]) {
      shell.send(frames);
    }
    shell.send(pack(key, createMessage("kernel_info_request", {})));
    await until(() => replies.length, "the reply to the signed message");
    shell.close();
    assert.deepEqual(replies.map(({ header }) => header.msg_type), ["kernel_info_reply"]);
    assert.equal((await cell("sum")).text, "3\n");
  },

  async "a peer that does not speak ZMTP is hung up on"({ kernel, cell }) {
    const socket = connect(kernel.connection.shell_port, kernel.connection.ip).resume();
    socket.write("GET / HTTP/1.1\r\n".repeat(8));
    await once(socket, "close");
    assert.equal((await cell("one")).text, "1\n");
  },

  async "a shutdown request ends the process"({ kernel }) {
    await kernel.request("shutdown_request", { restart: false });
    await until(() => !isRunning(kernel.pid), "the kernel to end");
  },
};

for (const runtime of ["deno", "bun", "node"]) {
  test(
    `the kernel on ${runtime}`,
    needs(runtimeCommand(runtime)[0]),
    (t) =>
      withKernel(runtime, async (context) => {
        for (const [name, check] of Object.entries(BEHAVIOURS)) await t.test(name, () => check(context));
      }),
  );

  test(
    `a busy kernel on ${runtime} dies with its parent`,
    needs(runtimeCommand(runtime)[0]),
    () =>
      withFolder(async (folder) => {
        const client = JSON.stringify(pathToFileURL(join(ROOT, "scripts/verify/client.ts")));
        writeFileSync(
          join(folder, "parent.mjs"),
          `const kernel = await (await import(${client})).startKernel(${
            JSON.stringify(kernelSpec(runtime))
          }, ".");
        const code = 'require("node:fs").writeFileSync("busy", ""); while (true) {}';
        kernel.request("execute_request", { code });
        console.log(kernel.pid);`,
        );
        const env = { TMPDIR: folder };
        const parent = start([...runtimeCommand(THIS_RUNTIME), "parent.mjs"], { cwd: folder, env });
        await until(() => existsSync(join(folder, "busy")), "the cell to start");
        const pid = Number(parent.output());
        assert.ok(isRunning(pid));
        parent.child.kill("SIGKILL");
        await parent.done;
        await until(() => !isRunning(pid), "the kernel to end");
      }),
  );
}

test("notebooks that share a compiler share no name, type, global or module", () =>
  withFolder(async (folder) => {
    const kernels = openLocalKernels(kernelSpec(THIS_RUNTIME));
    async function notebook(...cells) {
      const kernel = await kernels.start(folder);
      const texts = [];
      for (const code of cells) {
        const messages = [];
        const options = {
          seconds: code.includes("while") ? 0.5 : 60,
          onMessage: (one) => messages.push(one),
        };
        const failure = await kernel.request("execute_request", { code, stop_on_error: false }, options)
          .then(() => "", ({ message }) => message);
        texts.push(failure || plainText(collectOutputs(messages).outputs).trim());
      }
      await kernel.stop();
      return texts.join("\n");
    }
    const own = 'import { value } from "./own.ts";';
    try {
      writeFileSync(join(folder, "own.ts"), "export const value = 1;");
      const leaks =
        "type Leak = 1; const leak = value; (Array.prototype as any).leak = process.env.LEAK = 'x';";
      assert.match(await notebook(`${own} ${leaks} leak`, "while (true) {}"), /^1\nNo answer/);
      assert.match(await notebook("process.exit(3)"), /exit code 3/);
      writeFileSync(join(folder, "own.ts"), 'export const value = "two";');
      assert.match(
        await notebook(
          `${own} value.toUpperCase()`,
          "[([] as any).leak, process.env.LEAK]",
          "leak",
          "let a: Leak",
        ),
        /^TWO\n\[ undefined, undefined \]\n.*Cannot find name 'leak'[^]*Cannot find name 'Leak'/,
      );
    } finally {
      await kernels.close();
    }
  }));

test("the kernel refuses to listen beyond loopback, or without a key", () =>
  withFolder(async (folder) => {
    const sound = { transport: "tcp", ip: "127.0.0.1", key: "k", signature_scheme: "hmac-sha256" };
    const path = join(folder, "connection.json");
    for (
      const [change, message] of [[{ ip: "0.0.0.0" }, /Use a loopback address/], [{ key: "" }, /signed/]]
    ) {
      writeFileSync(path, JSON.stringify({ ...sound, ...change }));
      const { code, output } = await run(kernelSpec(THIS_RUNTIME).argv.with(-1, path));
      assert.equal(code, 1);
      assert.match(output, message);
    }
  }));
