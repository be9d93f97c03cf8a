/**
 * One file from the hub into the cache. Bytes gather in a draft outside the snapshot, which takes its place by a
 * rename once it is whole and checked. Each download has a draft of its own, so two processes need no lock.
 */
import { append, exists, fileAt, join, listFolder, move, remove } from "../host/disk.ts";
import { isRunning, PROCESS_ID } from "../host/environment.ts";
import { progress } from "../host/progress.ts";
import { gitBlobId, sha256, sha256File } from "./hash.ts";
import { type Answer, head, type Hub, HubError, request, retrying, webPage } from "./hub.ts";

export interface Download {
  /** The file's name in the model, its place on the hub, and its place in the cache. */
  name: string;
  path: string;
  target: string;
  /** The folder for unfinished downloads. */
  drafts: string;
  /** The pinned SHA-256. Without one, the hub's own hash is checked. */
  hash?: string;
  /** The commit that a branch stood at when the loading began. */
  commit?: string;
  /** Given where the file can change under its name: a draft of another version is no use, and nor is the target. */
  version?: string;
}

/** Returns false if the hub has no such file. */
export async function download(hub: Hub, job: Download): Promise<boolean> {
  const key = sha256(job.target + (job.version ?? "")).slice(0, 16);
  const draft = claimDraft(job.drafts, key);
  try {
    // The second try starts afresh, which mends a cut file and a bad draft.
    for (let tries = 1;; tries++) {
      const answer = await retrying(hub, () => receive(hub, job, draft));
      if (answer.status === 404) return false;
      const fault = await findFault(hub, job, draft, answer);
      if (!fault) break;
      remove(draft);
      if (tries === 2) throw fault;
    }
    if (job.version === undefined && exists(job.target)) remove(draft); // Another process was quicker.
    else move(draft, job.target);
    return true;
  } finally {
    if (sizeOf(draft) > 0) move(draft, draftPath(job.drafts, key, "free"));
    remove(draft);
  }
}

/** Adds to the draft until the file is whole or the connection fails. */
function receive(hub: Hub, job: Download, draft: string): Promise<Answer> {
  const before = sizeOf(draft);
  return request(hub, job.path, async (answer) => {
    // A server may ignore the range, and send the file from its start.
    if (answer.status !== 206) remove(draft);
    if (answer.status === 404) return answer;
    if (answer.status === 416) throw new HubError("cut", `${answer.origin} cannot resume the download`);
    if (job.commit && answer.commit && answer.commit !== job.commit) {
      throw new Error(
        `The branch of ${hub.id} moved while it was loading. Load it again, or pin a revision.`,
      );
    }
    try {
      await append(draft, counted(answer, sizeOf(draft), `${job.name} of ${hub.id}`));
      return answer;
    } catch (error) {
      if (error instanceof HubError) {
        error.advanced = sizeOf(draft) > before && (!before || answer.status === 206);
      }
      throw error;
    }
  }, { from: before });
}

/** The answer's bytes, with their progress shown and their count checked. */
async function* counted({ chunks, size, origin }: Answer, done: number, label: string) {
  const report = progress(`Downloading ${label}`);
  const total = size ? ` of ${Math.round(size / 1e6)}` : "";
  for await (const chunk of chunks) {
    yield chunk;
    done += chunk.length;
    report(`${Math.round(done / 1e6)}${total} MB`, size && done / size);
  }
  if (size && done < size) throw new HubError("cut", `${origin} stopped after ${done} of ${size} bytes`);
}

/** Checks the draft by the best means at hand: a hash, or else its size and its first bytes. */
async function findFault(hub: Hub, job: Download, draft: string, answer: Answer): Promise<Error | undefined> {
  const stated = job.hash || answer.hash ? answer : await head(hub, job.path);
  const wanted = job.hash ?? stated.hash;
  const file = fileAt(draft);
  const discarded = (how: string) =>
    new HubError("intercepted", `it came from ${answer.origin} with ${how}, and was discarded`);
  if (wanted) {
    const [kind, hashFile] = wanted.length === 64 ? ["SHA-256", sha256File] : ["the git ID", gitBlobId];
    const actual = await hashFile(file);
    return actual === wanted ? undefined : discarded(`${kind} ${actual}, not ${wanted}`);
  }
  const start = new Uint8Array(64);
  file.read(start, 0);
  file.close();
  if (/^\s*<(!doctype html|html)\b/i.test(new TextDecoder().decode(start))) return webPage(answer.origin);
  return stated.size && file.size < stated.size
    ? discarded(`${file.size} of ${stated.size} bytes`)
    : undefined;
}

function sizeOf(path: string): number {
  return exists(path) ? fileAt(path).size : 0;
}

function draftPath(folder: string, key: string, owner: number | "free"): string {
  return join(folder, `${key}.${owner}.${Math.random().toString(36).slice(2)}.incomplete`);
}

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
