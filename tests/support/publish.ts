// The working tree, published as users would install it.
import assert from "node:assert/strict";
import { cpSync, existsSync, readdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import process from "node:process";
import { pathToFileURL } from "node:url";
import { needs, run } from "./command.ts";
import { ROOT } from "./inputs.ts";

// Each install takes 600 MB from the registry or its cache.
export const needsInstalls = process.env.TOKENWALK_TEST_INSTALLS
  ? needs("git", "npm", "node", "bun", "deno")
  : { skip: "needs TOKENWALK_TEST_INSTALLS=1" };

export async function succeed(cwd, ...command) {
  const { code, output } = await run(command, { cwd, env: { ONNXRUNTIME_NODE_INSTALL: "skip" } });
  assert.equal(code, 0, `${command.join(" ")}\n${output}`);
  return output;
}

export async function copyWorkingTree(folder) {
  const clone = join(folder, "clone");
  const tracked = await succeed(ROOT, "git", "ls-files", "-z", "--cached", "--others", "--exclude-standard");
  for (const name of tracked.split("\0").filter((name) => name && existsSync(join(ROOT, name)))) {
    cpSync(join(ROOT, name), join(clone, name));
  }
  return clone;
}

/** The working tree as a git repository and as a tarball. */
export async function publish(folder) {
  const clone = await copyWorkingTree(folder);
  await succeed(clone, "git", "init", "--quiet");
  await succeed(clone, "git", "add", ".");
  await succeed(
    clone,
    "git",
    "-c",
    "user.name=test",
    "-c",
    "user.email=test@localhost",
    "commit",
    "-qm",
    "Test",
  );
  symlinkSync(join(ROOT, "node_modules"), join(clone, "node_modules"), "junction");
  await succeed(clone, "npm", "pack", "--pack-destination", folder);
  const tarball = join(folder, readdirSync(folder).find((name) => name.endsWith(".tgz")));
  return { "a tarball": tarball, "a git URL": `git+${pathToFileURL(clone)}` };
}
