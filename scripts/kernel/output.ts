/** Sends what a cell prints and displays to the notebook, in order. */
import { Console } from "node:console";
import process from "node:process";
import { Writable } from "node:stream";
import type { Publish } from "./cells/display.ts";
import type { Bundle } from "./wire.ts";

/** Jupyter drops output that comes in too many messages, so text is gathered for this many milliseconds. */
const GATHER = 30;

let send: Publish = () => {};
let pending: { name: string; text: string; since: number } | undefined;

export function flush(): void {
  if (pending) send("stream", { name: pending.name, text: pending.text });
  pending = undefined;
}

/** Output goes to the cell that ran last, also after it has finished, as in Python's kernel. */
export function sendOutputTo(cell: Publish): void {
  flush();
  send = cell;
}

export function publish(type: string, content: object): void {
  flush();
  send(type, content);
}

function print(name: string, text: string): void {
  if (pending?.name !== name) flush();
  if (!pending) setTimeout(flush, GATHER);
  pending ??= { name, text: "", since: Date.now() };
  pending.text += text;
  // No timer fires while a cell computes.
  if (Date.now() - pending.since > GATHER) flush();
}

function capture(name: "stdout" | "stderr"): Writable {
  const decoder = new TextDecoder("utf-8", { ignoreBOM: true });
  const stream = new Writable({
    write(bytes, _, done) {
      print(name, decoder.decode(bytes, { stream: true }));
      done();
    },
  });
  // This text goes to the notebook, and not to the terminal that started Jupyter.
  Object.defineProperty(process[name], "isTTY", { value: false });
  process[name].write = stream.write.bind(stream) as typeof process.stdout.write;
  return stream;
}

export function captureOutput(): void {
  // The consoles of Deno and Bun bypass `process.stdout`.
  globalThis.console = new Console({
    stdout: capture("stdout"),
    stderr: capture("stderr"),
    colorMode: false,
  });
  Reflect.set(globalThis, Symbol.for("tokenwalk.display"), (data: Bundle) => {
    publish("display_data", { data, metadata: {} });
  });
}
