/** The kernel's worker: the same cell compiler and runner as on a machine, over a snapshot of the types. */
import { inspect } from "node-inspect-extracted";
import { blobOf, files, interrupt, interruptSignal, place, watchers } from "../../../lib/core/host/mod.ts";
import { type Snapshot, systemOf, type TypeScript } from "../../kernel/cells/host.ts";
import { createSession, type Session } from "../../kernel/cells/session.ts";
import { KERNEL_FILES } from "../manifest.ts";
import type { Choice, Offer } from "../page/models.ts";
import { fetchJson, openSite, variables } from "../page/site.ts";
import { wrapLoaders } from "./loaders.ts";
import { type Content, DRIVE, type StartOptions } from "./messages.ts";
import { importModule } from "./modules.ts";
import { captureOutput, connectToPage, flush, page, publish } from "./output.ts";
import { POLL_VARIABLES, pollInLoops, watchForStop } from "./stop.ts";

/** `compiler` is TypeScript's script. `samples` are the files of data/samples, by their paths on the worker's disk. */
export interface KernelFiles {
  compiler: string;
  snapshot: Snapshot;
  samples: Record<string, string>;
}

let options: StartOptions;
let started: Promise<Session> | undefined;
let count = 0;

function ask(offer: Offer): Promise<Choice | undefined> {
  flush();
  return page.call("ask", offer);
}

async function start({ folder, variables: given }: StartOptions): Promise<Session> {
  const [{ compiler, snapshot, samples }] = await Promise.all([
    fetchJson<KernelFiles>(KERNEL_FILES),
    openSite(),
  ]);
  Object.assign(variables, { PWD: `${DRIVE}/${folder}` }, given);
  for (const [path, text] of Object.entries(samples)) place(path, new TextEncoder().encode(text));
  watchers.add((path) => {
    const file = files.get(path);
    if (!path.startsWith(`${DRIVE}/`)) return;
    page.notify("setFile", path.slice(DRIVE.length + 1), file && blobOf(file));
  });

  const ts = new Function(`${compiler}; return ts;`)() as TypeScript;
  const loaders = wrapLoaders(ask);
  const session = createSession({
    ts,
    system: systemOf(snapshot),
    layout: snapshot.layout,
    importModule: (specifier) => importModule(specifier, Object.keys(snapshot.layout.entryPoints), loaders),
    inspect: (value) => inspect(value, { depth: 4 }),
    variables: POLL_VARIABLES,
    transformer: pollInLoops(ts),
  });
  captureOutput();
  // An error in a cell's timer or promise must not end the kernel, which holds the learner's variables.
  function report(event: Event): void {
    event.preventDefault();
    const { error, reason } = event as ErrorEvent & PromiseRejectionEvent;
    console.error(session.describeStray(error ?? reason));
  }
  addEventListener("error", report);
  addEventListener("unhandledrejection", report);
  return session;
}

/** A start that failed, as on a network that was down, is tried again by the next request. */
function getSession(): Promise<Session> {
  return started ??= start(options).catch((error) => {
    started = undefined;
    throw error;
  });
}

/** The page revokes `stop_url` when the stop button is pressed. */
async function execute({ code, stop_url }: { code: string; stop_url?: string }): Promise<object> {
  const signal = interruptSignal();
  const session = await getSession();
  signal.throwIfAborted();
  watchForStop(stop_url);
  const { result, error } = await session.execute(code, ++count);
  watchForStop(undefined);
  if (result) publish("execute_result", { data: result, metadata: {} });
  if (!error) return { user_expressions: {}, payload: [] };
  publish("error", error);
  return { status: "error", ...error };
}

const HANDLERS: Record<string, (content: never) => Promise<object>> = {
  execute_request: execute,
  complete_request: async (request) => (await getSession()).complete(request),
  inspect_request: async (request) => (await getSession()).inspect(request),
  is_complete_request: async (request) => (await getSession()).isComplete(request),
};

async function request(type: string, content: object): Promise<Content> {
  try {
    return { status: "ok", ...await HANDLERS[type](content as never) };
  } catch (error) {
    const { name: ename, message: evalue } = error as Error;
    const failure = { ename, evalue, traceback: [evalue] };
    if (type === "execute_request") publish("error", failure);
    return { status: "error", ...failure };
  } finally {
    flush();
  }
}

connectToPage({
  start(given) {
    options = given;
    getSession().then((session) => session.warmUp(), () => {});
  },
  request,
  interrupt: () => interrupt(),
  setFile(path, blob) {
    if (blob) place(`${DRIVE}/${path}`, blob);
    else files.delete(`${DRIVE}/${path}`);
  },
});
