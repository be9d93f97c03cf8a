// Starts Deno's own kernel, which cannot report the ports that it binds, and so must be given some.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import process from "node:process";

async function isFree(port) {
  const server = createServer().listen(port, "127.0.0.1");
  return await once(server, "listening").then(() => once(server.close(), "close"), () => false);
}

const file = process.argv[2];
const connection = JSON.parse(readFileSync(file, "utf8"));
// The system hands out no port below 32768 by itself, so these stay free until the kernel binds them.
let port = 20000 + process.pid % 1000 * 10;
for (const name of Object.keys(connection).filter((name) => name.endsWith("_port"))) {
  do port++; while (!await isFree(port));
  connection[name] = port;
}
writeFileSync(file, JSON.stringify(connection));
spawn(process.execPath, ["jupyter", "--kernel", "--conn", file], { stdio: "inherit" });
