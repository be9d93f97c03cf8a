/**
 * ZeroMQ's wire format (ZMTP 3.0, NULL mechanism) over `node:net`, as far as Jupyter uses it.
 * tslab's native zeromq addon works on Node only.
 */
import { Buffer } from "node:buffer";
import { once } from "node:events";
import { type AddressInfo, connect, createServer, type Socket } from "node:net";

export type Send = (frames: Uint8Array[]) => void;
export type Receive = (frames: Buffer[], reply: Send) => void;

// A frame's flags: another frame follows, the size takes eight bytes, the frame is a ZMTP command.
const MORE = 1;
const LONG = 2;
const COMMAND = 4;

const GREETING = Buffer.from("\xff\0\0\0\0\0\0\0\0\x7f\x03\0NULL".padEnd(64, "\0"), "latin1");

/** A signature can be checked only on a whole message, so this limits what a peer without the key can send. */
const LARGEST_REQUEST = 64 * 2 ** 20;

function frame(body: Uint8Array, flags: number): Uint8Array[] {
  if (body.length < 256) return [Uint8Array.of(flags, body.length), body];
  const head = Buffer.alloc(9, flags | LONG);
  head.writeBigUInt64BE(BigInt(body.length), 1);
  return [head, body];
}

/** The incoming stream as a parser: it yields how many bytes it needs next, and is resumed with them. */
function* parse(largest: number, deliver: (frames: Buffer[]) => void): Generator<number, void, Buffer> {
  const greeting = yield GREETING.length;
  if (greeting[0] !== 0xff || greeting[10] < 3) return;
  let frames: Buffer[] = [];
  let total = 0;
  while (true) {
    const [flags] = yield 1;
    const size = flags & LONG ? Number((yield 8).readBigUInt64BE()) : (yield 1)[0];
    total += size + 256; // Empty frames take memory too.
    if (total > largest) return;
    const body = yield size;
    if (flags & COMMAND) continue;
    frames.push(body);
    if (flags & MORE) continue;
    deliver(frames);
    frames = [];
    total = 0;
  }
}

/** Speaks ZMTP on an open connection, and disconnects a peer that does not. */
function speak(socket: Socket, type: string, largest: number, receive: Receive): Send {
  const send: Send = (frames) => {
    const parts = frames.flatMap((body, i) => frame(body, i < frames.length - 1 ? MORE : 0));
    if (socket.writable) socket.write(Buffer.concat(parts));
  };
  const parser = parse(largest, (frames) => receive(frames, send));
  let wanted = parser.next();
  let chunks: Buffer[] = [];
  let held = 0;
  socket.setNoDelay(true).on("error", () => socket.destroy()).on("data", (chunk: Buffer) => {
    chunks.push(chunk);
    held += chunk.length;
    if (wanted.done || held < wanted.value) return;
    let bytes = Buffer.concat(chunks);
    while (!wanted.done && bytes.length >= wanted.value) {
      const next = bytes.subarray(0, wanted.value);
      bytes = bytes.subarray(wanted.value);
      wanted = parser.next(next);
    }
    chunks = [bytes];
    held = bytes.length;
    if (wanted.done) socket.destroy();
  });
  const ready = `\x05READY\x0bSocket-Type\0\0\0${String.fromCharCode(type.length)}${type}`;
  socket.write(Buffer.concat([GREETING, ...frame(Buffer.from(ready), COMMAND)]));
  return send;
}

/** Accepts peers on a port, or on any free one for 0. `broadcast` sends to each peer that has subscribed. */
export async function listen(
  type: "ROUTER" | "PUB" | "REP",
  host: string,
  port: number,
  receive?: Receive,
): Promise<{ port: number; broadcast: Send }> {
  const peers = new Set<Send>();
  const server = createServer((socket) => {
    const send = speak(socket, type, LARGEST_REQUEST, (frames, reply) => {
      peers.add(reply);
      receive?.(frames, reply);
    });
    socket.on("close", () => peers.delete(send));
  });
  await once(server.listen(port, host), "listening");
  return {
    port: (server.address() as AddressInfo).port,
    broadcast: (frames) => peers.forEach((send) => send(frames)),
  };
}

/** Connects to a port. A SUB socket subscribes to everything. */
export async function dial(
  type: "DEALER" | "SUB",
  host: string,
  port: number,
  receive: Receive,
): Promise<{ send: Send; close(): void }> {
  const socket = connect(port, host);
  await once(socket, "connect");
  const send = speak(socket, type, Infinity, receive);
  if (type === "SUB") send([Uint8Array.of(1)]);
  return { send, close: () => void socket.destroy() };
}
