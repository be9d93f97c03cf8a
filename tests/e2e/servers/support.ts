// llama.cpp and Ollama. Each listens on a free port of loopback, and is stopped afterwards.
import { execFile, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import process from "node:process";
import { promisify } from "node:util";
import { until } from "../../support/command.ts";
import { smollm2Gguf } from "../../support/gguf.ts";
import { needsPython, withFolder } from "../../support/inputs.ts";
import { withMock } from "../../tools/compare/support.ts";

export const needsProgram = (name) => ({
  skip: needsPython.skip || (spawnSync(name, ["--help"]).error !== undefined && `needs ${name} on PATH`),
});

async function withProgram(launch, health, use) {
  const url = await withMock(() => {}, (url) => url);
  return withFolder(async (home) => {
    const env = { ...process.env, HOME: home, OLLAMA_HOST: url, OLLAMA_MODELS: home, OLLAMA_NO_CLOUD: "1" };
    const [program, ...args] = launch(new URL(url).port);
    const child = spawn(program, args, { env, stdio: "ignore" });
    const ended = once(child, "close");
    try {
      await until(() => {
        if (child.exitCode !== null) throw new Error(`${program} ended with ${child.exitCode}.`);
        return fetch(url + health).then(async (reply) => await reply.text() && reply.ok, () => false);
      }, program);
      return await use(url, env);
    } finally {
      child.kill();
      await ended;
    }
  });
}

export async function withLlamaCpp(args, use) {
  const small = ["-m", await smollm2Gguf(), "-t", "1", "-c", "512", "-np", "1", "--no-warmup", "--offline"];
  const launch = (
    port,
  ) => ["llama-server", "--host", "127.0.0.1", "--port", port, "--jinja", ...small, ...args];
  return withProgram(launch, "/health", use);
}

export async function withOllama(use) {
  const model = await smollm2Gguf();
  return withProgram(() => ["ollama", "serve"], "/api/version", async (url, env) => {
    const file = join(env.HOME, "Modelfile");
    writeFileSync(file, `FROM ${model}\nPARAMETER num_thread 1\nPARAMETER num_ctx 512\n`);
    await promisify(execFile)("ollama", ["create", "smol", "-f", file], { env });
    return use(url);
  });
}
