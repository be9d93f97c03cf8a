/** Jupyter's signed messages, shared by the kernel and by the client that replays notebooks. */
import { Buffer } from "node:buffer";
import { createHmac, randomUUID, timingSafeEqual } from "node:crypto";

/** What Jupyter writes into a connection file. */
export interface Connection {
  transport: string;
  ip: string;
  key: string;
  signature_scheme: string;
  shell_port: number;
  control_port: number;
  iopub_port: number;
  stdin_port: number;
  hb_port: number;
}

export interface Header {
  msg_id: string;
  msg_type: string;
}

export interface Message {
  header: Header;
  parent: Partial<Header>;
  content: Record<string, unknown>;
}

/** One value in several forms, by MIME type. */
export type Bundle = Record<string, unknown>;

export interface CellError {
  ename: string;
  evalue: string;
  traceback: string[];
}

const DELIMITER = Buffer.from("<IDS|MSG>");
const session = randomUUID();

function sign(key: string, parts: Uint8Array[]): Buffer {
  const hmac = createHmac("sha256", key);
  for (const part of parts) hmac.update(part);
  return Buffer.from(hmac.digest("hex"));
}

export function createMessage(type: string, content: object, parent: Partial<Header> = {}): Message {
  const date = new Date().toISOString();
  const header = { msg_id: randomUUID(), msg_type: type, session, username: "", date, version: "5.3" };
  return { header, parent, content: { ...content } };
}

export function pack(key: string, { header, parent, content }: Message): Buffer[] {
  const parts = [header, parent, {}, content].map((part) => Buffer.from(JSON.stringify(part)));
  return [DELIMITER, sign(key, parts), ...parts];
}

/** Gives undefined if the message was not signed with `key`. The signature is checked before any parsing. */
export function unpack(key: string, frames: Buffer[]): Message | undefined {
  const start = frames.findIndex((frame) => frame.equals(DELIMITER));
  const [signature, ...parts] = frames.slice(start + 1, start + 6);
  if (start < 0 || parts.length < 4) return undefined;
  const expected = sign(key, parts);
  if (signature.length !== expected.length || !timingSafeEqual(signature, expected)) return undefined;
  const [header, parent, , content] = parts.map((part) => JSON.parse(part.toString()));
  return { header, parent, content };
}
