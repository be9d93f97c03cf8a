// Every command reads its arguments the same way.
import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { runCommand } from "../../../scripts/cli/common/command.ts";
import { ROOT } from "../../support/inputs.ts";
import { tokenwalk } from "../../support/command.ts";

const SYNTAX = {
  operands: ["DIR", "[FILE]"],
  about: "Does nothing.",
  flags: {
    output: { value: "FILE", default: "out.json", help: "A value" },
    model: { value: "MODEL", multiple: true, help: "Several values" },
    check: { help: "A switch" },
  },
};

async function read(...args) {
  let given;
  await runCommand("try", { SYNTAX, main: (flags, operands) => given = { ...flags, operands } }, args);
  return given;
}

test("flags stand anywhere, with or without =, and -- ends them", async () => {
  assert.deepEqual(await read("-"), { output: "out.json", check: false, operands: ["-"] });
  assert.deepEqual(await read("--model", "a", "dir", "--check", "--model=b=c", "--output=-x", "--", "-h"), {
    model: ["a", "b=c"],
    check: true,
    output: "-x",
    operands: ["dir", "-h"],
  });
});

test("a mistake in the arguments is named, with its remedy", async () => {
  await assert.rejects(read("dir", "--modle", "a"), /no option "--modle". Did you mean --model\?/);
  await assert.rejects(read("dir", "--constructor"), /no option "--constructor". --help lists/);
  await assert.rejects(read("dir", "--output"), /--output needs a value: --output FILE/);
  await assert.rejects(read("dir", "--output", "--check"), /"--check" looks like an option/);
  await assert.rejects(read("dir", "--check=false"), /--check takes no value/);
  await assert.rejects(read("--check"), /DIR is missing. Use `try DIR \[FILE\]`/);
  await assert.rejects(read("a", "b", "c"), /"c" is one argument too many/);
});

test("every command is listed, has help, and refuses an unknown option with exit code 2", async () => {
  const overview = await tokenwalk([]);
  const files = readdirSync(join(ROOT, "scripts/cli")).filter((file) => file.endsWith(".ts"));
  for (const name of files.map((file) => file.slice(0, -3))) {
    assert.match(overview.output, new RegExp(`^  ${name} `, "m"));
    const [help, mistake] = await Promise.all([tokenwalk([name, "-h"]), tokenwalk([name, "--hlep"])]);
    assert.equal(help.code, 0, help.output);
    assert.match(help.output, new RegExp(`^Usage: tokenwalk ${name}\\b`));
    assert.deepEqual(mistake, {
      code: 2,
      output: 'tokenwalk: There is no option "--hlep". Did you mean --help?\n',
    });
  }
});
