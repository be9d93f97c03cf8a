/** The kernel's process. Jupyter starts it with the path of a connection file. */
import process from "node:process";
import { Worker } from "node:worker_threads";
import { readFileSync, writeFileSync } from "node:fs";
import { checkValue, oneOf } from "../../lib/core/host/mod.ts";
import { NO_WARM_UP } from "./spec.ts";
import type { Connection } from "./wire.ts";

/** A kernel runs whatever it is sent, so it never listens beyond this machine, or without a key. */
function readConnection(path: string): Connection {
  const connection: Connection = JSON.parse(readFileSync(path, "utf8"));
  checkValue(`${path}: transport`, connection.transport, oneOf("tcp"));
  checkValue(`${path}: ip`, connection.ip, {
    accepts: (ip) => /^(127(\.\d+){3}|::1|localhost)$/.test(String(ip)),
    remedy: "a loopback address, such as 127.0.0.1",
  });
  checkValue(`${path}: signature_scheme`, connection.signature_scheme, oneOf("hmac-sha256"));
  checkValue(`${path}: key`, connection.key, {
    accepts: Boolean,
    remedy: "a secret, so that messages are signed",
  });
  return connection;
}

/** Watches from a thread, because a cell in an endless loop would keep a timer here from firing. */
function dieWithParent(): void {
  const watch = `setInterval(() => {
    try {
      if (process.ppid === ${process.ppid}) return process.kill(${process.ppid}, 0);
    } catch (error) {
      if (error.code !== "ESRCH") return;
    }
    process.kill(${process.pid}, "SIGKILL");
  }, 500);`;
  new Worker(watch, { eval: true, execArgv: [] }).unref();
}

const connectionFile = process.argv[2];
const connection = readConnection(connectionFile);
dieWithParent();
process.on("SIGINT", () => {}); // The stop button may be pressed while the kernel loads.

const { serve, session } = await import("./server.ts");
const { captureOutput } = await import("./output.ts");
process.on("SIGINT", session.interrupt);
const bound = await serve(connection);
// If the client left the choice of ports to us, write them back, as Python's kernel does. The mode is kept.
if (connection.shell_port === 0) writeFileSync(connectionFile, JSON.stringify(bound));
captureOutput();

// Read the library's types while the learner reads the lesson. The delay lets Jupyter connect first.
if (!process.argv.includes(NO_WARM_UP)) {
  setTimeout(() => session.warmUp(), 1000);
}

// An error in a cell's timer or promise must not end the kernel, which holds the learner's variables.
const report = (thrown: unknown) => console.error(session.describeStray(thrown));
process.on("uncaughtException", report).on("unhandledRejection", report);
