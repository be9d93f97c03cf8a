/** A Jupyter client: starts a kernel, sends it requests, and ends it. */
import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import process from "node:process";
import { setTimeout as sleep } from "node:timers/promises";
import type { KernelSpec } from "../kernel/spec.ts";
import { type Connection, createMessage, type Message, pack, unpack } from "../kernel/wire.ts";
import { dial } from "../kernel/zmtp.ts";

export interface RequestOptions {
  seconds?: number;
  /** Receives what the kernel publishes about the request, such as a cell's outputs. */
  onMessage?: (message: Message) => void;
}

export interface Kernel {
  pid: number;
  connection: Connection;
  /** Resolves to the reply's content once the kernel is idle. Rejects if it dies or runs out of time. */
  request(type: string, content?: object, options?: RequestOptions): Promise<Message["content"]>;
  stop(): Promise<void>;
}

/** What a replay needs of a kernel, on this machine or in a browser. */
export type Cells = Pick<Kernel, "request" | "stop">;

export interface Kernels {
  /** `folder` is the notebook's. */
  start(folder: string): Promise<Cells>;
  close(): Promise<void>;
}

const LOOPBACK = "127.0.0.1";
const SECONDS_TO_START = 120;

/**
 * Every port is 0, so the kernel binds free ones and writes them back into the file. A port chosen here would
 * have to be released first, and another program could take it in between.
 */
function writeConnectionFile(path: string): void {
  const ports = { shell_port: 0, control_port: 0, iopub_port: 0, stdin_port: 0, hb_port: 0 };
  const connection = { transport: "tcp", ip: LOOPBACK, key: randomUUID(), signature_scheme: "hmac-sha256" };
  writeFileSync(path, JSON.stringify({ ...connection, ...ports }), { mode: 0o600 });
}

/** Undefined until the kernel has bound its ports. */
function readBoundConnection(path: string): Connection | undefined {
  const connection: Connection = JSON.parse(readFileSync(path, "utf8"));
  return connection.shell_port === 0 ? undefined : connection;
}

/** Starts the process. `ended` resolves to a sentence on how it ended. */
function launch({ argv, env }: KernelSpec, connectionFile: string, cwd: string) {
  const [program, ...args] = argv.map((word) => word === "{connection_file}" ? connectionFile : word);
  // In a process group of its own, the kernel can be ended together with whatever its cells started.
  const detached = process.platform !== "win32";
  const child = spawn(program, args, {
    cwd,
    env: { ...process.env, NO_COLOR: "1", ...env },
    stdio: ["ignore", "ignore", "pipe"],
    detached,
  });
  let lastWords = "";
  child.stderr?.setEncoding("utf8").on("data", (text) => lastWords = (lastWords + text).slice(-2000));
  const ended = once(child, "exit").then(
    ([code, signal]) => `The kernel died (${signal ?? `exit code ${code}`}). ${lastWords}`.trim(),
    (error) => `Cannot start ${program} (${error.code}). Install it, or choose another --runtime.`,
  );
  async function kill(): Promise<void> {
    try {
      if (child.pid) process.kill(detached ? -child.pid : child.pid, "SIGKILL");
    } catch {
      // It has ended already.
    }
    await ended;
    child.stderr?.destroy();
  }
  return { pid: child.pid!, ended, kill };
}

/** `signal` ends the kernel, and fails the request under way with its reason. */
export async function startKernel(spec: KernelSpec, cwd: string, signal?: AbortSignal): Promise<Kernel> {
  const folder = mkdtempSync(join(tmpdir(), "tokenwalk-kernel-"));
  const connectionFile = join(folder, "connection.json");
  writeConnectionFile(connectionFile);
  const child = launch(spec, connectionFile, cwd);

  let connection: Connection;
  let death: Error | undefined;
  const waiting = new Map<string, { receive(message: Message): void; reject(error: Error): void }>();
  const sockets: Awaited<ReturnType<typeof dial>>[] = [];
  child.ended.then((how) => {
    death = signal?.aborted ? signal.reason : new Error(how);
    waiting.forEach(({ reject }) => reject(death!));
  });
  signal?.addEventListener("abort", child.kill);

  async function stop(): Promise<void> {
    signal?.removeEventListener("abort", child.kill);
    await child.kill();
    sockets.forEach((socket) => socket.close());
    rmSync(folder, { recursive: true, force: true });
  }

  function request(type: string, content: object = {}, { seconds = 60, onMessage }: RequestOptions = {}) {
    const sent = createMessage(type, content);
    let timer: ReturnType<typeof setTimeout>;
    return new Promise<Message["content"]>((resolve, reject) => {
      if (death) throw death;
      let reply: Message | undefined;
      let idle = false;
      const receive = (message: Message) => {
        if (message.header.msg_type.endsWith("_reply")) reply = message;
        else if (message.header.msg_type === "status") idle = message.content.execution_state === "idle";
        else onMessage?.(message);
        if (reply && idle) resolve(reply.content);
      };
      waiting.set(sent.header.msg_id, { receive, reject });
      const late = new DOMException(`No answer within the time limit of ${seconds} s.`, "TimeoutError");
      timer = setTimeout(() => reject(late), seconds * 1000);
      sockets[0].send(pack(connection.key, sent));
    }).finally(() => {
      clearTimeout(timer);
      waiting.delete(sent.header.msg_id);
    });
  }

  const deadline = Date.now() + SECONDS_TO_START * 1000;
  async function retry<T>(attempt: () => T | undefined | Promise<T>): Promise<T> {
    while (true) {
      signal?.throwIfAborted();
      if (death) throw death;
      if (Date.now() > deadline) throw new Error(`The kernel did not start within ${SECONDS_TO_START} s.`);
      try {
        const result = await attempt();
        if (result) return result;
      } catch {
        // The kernel is not ready yet.
      }
      await sleep(25);
    }
  }

  try {
    connection = await retry(() => readBoundConnection(connectionFile));
    for (const [type, port] of [["DEALER", connection.shell_port], ["SUB", connection.iopub_port]] as const) {
      const open = () =>
        dial(type, LOOPBACK, port, (frames) => {
          const message = unpack(connection.key, frames);
          if (message) waiting.get(message.parent.msg_id ?? "")?.receive(message);
        });
      sockets.push(await retry(open));
    }
    // What is published before the subscription arrives is lost, so ask until a whole answer comes.
    await retry(() => request("kernel_info_request", {}, { seconds: 0.2 }));
    return { pid: child.pid, connection, request, stop };
  } catch (error) {
    await stop();
    throw error;
  }
}
