/**
 * One file from the hub into the cache. Bytes gather in a draft outside the snapshot, which takes its place by a
 * rename once it is whole and checked. Each download has a draft of its own, so two processes need no lock.
 */
import { append, exists, fileAt, join, listFolder, move, remove } from "../host/disk.ts";
import { isRunning, PROCESS_ID } from "../host/environment.ts";
import { progress } from "../progress.ts";
import { sha256, sha256File } from "./hash.ts";
import { type Answer, type Hub, request, retrying, Unreachable } from "./hub.ts";

export interface Download {
  /** The file's place on the hub, its place in the cache, and its name in messages. */
  path: string;
  target: string;
  label: string;
  /** The folder for unfinished downloads. */
  drafts: string;
  /** The pinned SHA-256. Without one, the hub's own is checked where it gives one. */
  hash?: string;
  /** Throws if the answer is a refusal. */
  check(answer: Answer): void;
}

/** Returns false if the hub has no such file. */
export async function download(hub: Hub, job: Download): Promise<boolean> {
  const key = sha256(job.target).slice(0, 16);
  const draft = claimDraft(job.drafts, key);
  const resumed = sizeOf(draft) > 0;
  try {
    const received = await retrying(hub, () => receive(hub, job, draft));
    if (!received) return false;
    const wanted = job.hash ?? received.hash;
    const actual = wanted && await sha256File(fileAt(draft));
    if (actual !== wanted) {
      remove(draft);
      if (resumed) return await download(hub, job);
      throw new Error(
        `${job.label} arrived with SHA-256 ${actual}, not ${wanted}, and was discarded. ` +
          `Try again, or check that ${hub.endpoint} serves the original.`,
      );
    }
    if (!exists(job.target)) move(draft, job.target);
    return true;
  } finally {
    if (sizeOf(draft) && !exists(job.target)) move(draft, draftPath(job.drafts, key, "free"));
    remove(draft);
  }
}

/** Adds to the draft until the file is whole or the connection fails. */
function receive(hub: Hub, job: Download, draft: string): Promise<{ hash?: string } | undefined> {
  const before = sizeOf(draft);
  return request(hub, job.path, async (answer) => {
    if (answer.status === 404) return undefined;
    if (answer.status === 416 && before) {
      remove(draft);
      return await receive(hub, job, draft);
    }
    job.check(answer);
    // A server may ignore the range, and send the file from its start.
    let size = answer.status === 206 ? before : 0;
    const total = answer.headers.has("content-encoding")
      ? 0
      : size + Number(answer.headers.get("content-length"));
    const report = progress(`Downloading ${job.label}`);
    if (size === 0) remove(draft);
    append(draft, new Uint8Array());
    try {
      for await (const chunk of answer.chunks) {
        append(draft, chunk);
        size += chunk.length;
        report(`${Math.round(size / 1e6)}${total >= size ? ` of ${Math.round(total / 1e6)}` : ""} MB`);
      }
      if (size < total) throw new Unreachable(`${hub.endpoint} stopped after ${size} of ${total} bytes`);
    } catch (error) {
      if (error instanceof Unreachable) Object.assign(error, { tries: 5, advanced: size > before });
      throw error;
    }
    return { hash: answer.headers.get("x-linked-etag")?.match(/\b[0-9a-f]{64}\b/)?.[0] };
  }, before);
}

const sizeOf = (path: string): number => exists(path) ? fileAt(path).size : 0;

const draftPath = (folder: string, key: string, owner: number | "free"): string =>
  join(folder, `${key}.${owner}.${Math.random().toString(36).slice(2)}.incomplete`);

/** Takes over a draft that a failed or killed process left, if there is one. Only one rename can win it. */
function claimDraft(folder: string, key: string): string {
  const mine = draftPath(folder, key, PROCESS_ID);
  for (const name of listFolder(folder)) {
    const [file, owner] = name.split(".");
    const isLeft = file === key && (owner === "free" || !isRunning(Number(owner)));
    if (isLeft && move(join(folder, name), mine)) break;
  }
  return mine;
}
