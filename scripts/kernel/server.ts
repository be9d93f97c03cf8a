/** Answers Jupyter's requests over its sockets. */
import process from "node:process";
import type { CompiledCell } from "./cells/compiler.ts";
import type { Publish } from "./cells/display.ts";
import { createSession } from "./cells/session.ts";
import { MACHINE } from "./machine.ts";
import { flush, sendOutputTo } from "./output.ts";
import { type Connection, createMessage, type Message, pack, unpack } from "./wire.ts";
import { listen, type Receive } from "./zmtp.ts";

export const session = createSession(MACHINE);

let executionCount = 0;
let queue: Promise<unknown> = Promise.resolve();
/** Cells that were sent before this time are skipped, because they were queued behind one that failed. */
let abortUntil = 0;

async function execute(
  request: { code: string; silent?: boolean; stop_on_error?: boolean; compiled?: CompiledCell },
  publish: Publish,
) {
  const execution_count = request.silent ? executionCount : ++executionCount;
  if (request.silent) publish = () => {};
  else sendOutputTo(publish);
  publish("execute_input", { code: request.code, execution_count });
  const { result, error, ...rest } = request.compiled
    ? await session.run(request.compiled, request.code, execution_count)
    : await session.execute(request.code, execution_count);
  flush();
  if (result) publish("execute_result", { execution_count, data: result, metadata: {} });
  if (!error) return { execution_count, user_expressions: {}, payload: [], ...rest };
  publish("error", error);
  if (request.stop_on_error ?? true) {
    // Let the requests that are already on the socket come in.
    await new Promise((resolve) => setTimeout(resolve, 50));
    abortUntil = performance.now();
  }
  return { status: "error", execution_count, ...error, ...rest };
}

const HANDLERS: Record<string, (content: never, publish: Publish) => object | Promise<object>> = {
  kernel_info_request: session.info,
  execute_request(request: Parameters<typeof execute>[0], publish) {
    const sent = performance.now();
    const reply = queue.then((): object =>
      sent < abortUntil ? { status: "aborted" } : execute(request, publish)
    );
    queue = reply.catch(() => {});
    return reply;
  },
  // These three are not Jupyter's. With them, `verify` compiles the cells of many notebooks in one kernel.
  compile_request: ({ code }: { code: string }) => session.compile(code),
  commit_request({ unfinished }: { unfinished: string[] }) {
    session.commit(unfinished);
    return {};
  },
  reset_request() {
    session.reset();
    return {};
  },
  complete_request: session.complete,
  inspect_request: session.inspect,
  is_complete_request: session.isComplete,
  comm_info_request: () => ({ comms: {} }),
  history_request: () => ({ history: [] }),
  interrupt_request() {
    session.interrupt();
    return {};
  },
  shutdown_request(request) {
    setTimeout(() => process.exit(0), 50);
    return request;
  },
};

/** Resolves to the connection as it was bound: each port that was 0 has become a free one. */
export async function serve(connection: Connection): Promise<Connection> {
  const { ip, key } = connection;
  const iopub = await listen("PUB", ip, connection.iopub_port);

  async function answer({ header, content }: Message, publish: Publish): Promise<object> {
    try {
      return { status: "ok", ...await HANDLERS[header.msg_type](content as never, publish) };
    } catch (error) {
      return { status: "error", ename: "KernelError", evalue: String(error), traceback: [String(error)] };
    }
  }

  const receive: Receive = async (frames, reply) => {
    const request = unpack(key, frames);
    if (!request || !Object.hasOwn(HANDLERS, request.header.msg_type)) return;
    const packed = (type: string, content: object) => pack(key, createMessage(type, content, request.header));
    const publish: Publish = (type, content) => iopub.broadcast(packed(type, content));
    publish("status", { execution_state: "busy" });
    reply(packed(request.header.msg_type.replace(/request$/, "reply"), await answer(request, publish)));
    publish("status", { execution_state: "idle" });
  };

  const heartbeat = await listen("REP", ip, connection.hb_port, (frames, reply) => reply(frames));
  const stdin = await listen("ROUTER", ip, connection.stdin_port);
  const control = await listen("ROUTER", ip, connection.control_port, receive);
  const shell = await listen("ROUTER", ip, connection.shell_port, receive);
  return {
    ...connection,
    iopub_port: iopub.port,
    hb_port: heartbeat.port,
    stdin_port: stdin.port,
    control_port: control.port,
    shell_port: shell.port,
  };
}
