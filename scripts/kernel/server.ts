/** Answers Jupyter's requests with tslab's handlers. */
import process from "node:process";
import { interrupt } from "../../lib/interrupt.ts";
import { executor, runCell } from "./cells.ts";
import { flush, type Publish, sendOutputTo } from "./output.ts";
import { jupyter, ts } from "./tslab.ts";
import { type Connection, createMessage, type Message, pack, unpack } from "./wire.ts";
import { listen, type Receive } from "./zmtp.ts";

const tslab = new jupyter.JupyterHandlerImpl(executor, false);

let executionCount = 0;
let queue: Promise<unknown> = Promise.resolve();
/** Cells that were sent before this time were waiting behind one that failed. */
let abortUntil = 0;
let stopWaiting = () => {};

export function interruptCell(): void {
  interrupt();
  stopWaiting();
  executor.interrupt();
}

async function execute(
  request: { code: string; silent?: boolean; stop_on_error?: boolean },
  publish: Publish,
) {
  const execution_count = request.silent ? executionCount : ++executionCount;
  if (request.silent) publish = () => {};
  else sendOutputTo(publish);
  publish("execute_input", { code: request.code, execution_count });
  const interrupted = new Promise<Awaited<ReturnType<typeof runCell>>>((resolve) => {
    const evalue = "The cell was stopped.";
    stopWaiting = () => resolve({ error: { ename: "Interrupted", evalue, traceback: [evalue] } });
  });
  const { result, error } = await Promise.race([interrupted, runCell(request.code)]);
  flush();
  if (result) publish("execute_result", { execution_count, data: result, metadata: {} });
  if (!error) return { execution_count, user_expressions: {}, payload: [] };
  publish("error", error);
  if (request.stop_on_error ?? true) {
    // Let the requests that are already on the socket come in.
    await new Promise((resolve) => setTimeout(resolve, 50));
    abortUntil = performance.now();
  }
  return { status: "error", execution_count, ...error };
}

/** Jupyter counts a cursor's position in code points, and tslab in UTF-16 units. */
function inUnits(request: { code: string; cursor_pos: number }) {
  const cursor_pos = [...request.code].slice(0, request.cursor_pos).join("").length;
  return { code: request.code, cursor_pos, detail_level: 0 as const };
}

const HANDLERS: Record<string, (content: never, publish: Publish) => object | Promise<object>> = {
  kernel_info_request() {
    const info = tslab.handleKernel();
    return { ...info, language_info: { ...info.language_info, version: ts.version } };
  },
  execute_request(request: Parameters<typeof execute>[0], publish) {
    const sent = performance.now();
    const reply = queue.then((): object =>
      sent < abortUntil ? { status: "aborted" } : execute(request, publish)
    );
    queue = reply.catch(() => {});
    return reply;
  },
  complete_request(request: Parameters<typeof inUnits>[0]) {
    const reply = tslab.handleComplete(inUnits(request));
    const inPoints = (units: number) => [...request.code.slice(0, units)].length;
    return { ...reply, cursor_start: inPoints(reply.cursor_start), cursor_end: inPoints(reply.cursor_end) };
  },
  inspect_request: (request) => tslab.handleInspect(inUnits(request)),
  is_complete_request: (request) => tslab.handleIsComplete(request),
  comm_info_request: () => ({ comms: {} }),
  history_request: () => ({ history: [] }),
  interrupt_request() {
    interruptCell();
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
