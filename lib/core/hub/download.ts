/**
 * Downloads one file from the hub into the cache. The bytes go to a draft outside the snapshot, which is renamed
 * once it is complete and checked. Each download has its own draft, so two processes need no lock.
 */
import { append, exists, fileAt, join, listFolder, move, remove } from "../host/disk.ts";
import { isRunning, PROCESS_ID } from "../host/environment.ts";
import { progress } from "../host/progress.ts";
import { isCut, isWebPage, showsItsEnd } from "./damage.ts";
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
  /** The file's ETag, if it can change under its name. A draft of another version is not resumed. */
  version?: string;
}

/** `unchecked`: the mirror gave no hash and no length, and the file's format does not show where it ends. */
export type Downloaded = "checked" | "unchecked" | "absent";

/** A file that cannot be checked is downloaded until two copies in a row are the same, but no more often than this. */
const MAX_COPIES = 5;

export async function download(hub: Hub, job: Download): Promise<Downloaded> {
  const key = sha256(job.target + (job.version ?? "")).slice(0, 16);
  const draft = claimDraft(job.drafts, key);
  const hadTarget = exists(job.target);
  try {
    let outcome = await receiveChecked(hub, job, draft);
    for (let copies = 1, previous = ""; outcome === "unchecked"; copies++) {
      const hash = await sha256File(fileAt(draft));
      if (hash === previous) break;
      previous = hash;
      remove(draft);
      if (copies === MAX_COPIES) throw new HubError("cut", `${hub.endpoint} sent different bytes each time`);
      outcome = await receiveChecked(hub, job, draft);
    }
    if (outcome === "absent") return outcome;

    const anotherWasQuicker = !hadTarget && exists(job.target);
    // A commit's file never changes, so of two unchecked copies the shorter one was cut.
    const isShorter = outcome === "unchecked" && sizeOf(draft) < sizeOf(job.target);
    if (job.version === undefined && (anotherWasQuicker || isShorter)) remove(draft);
    else move(draft, job.target);
    return outcome;
  } finally {
    if (sizeOf(draft) > 0) move(draft, draftPath(job.drafts, key, "free"));
    remove(draft);
  }
}

/** A draft that fails its check is downloaded once more from the start, in case the resumed part was the bad one. */
async function receiveChecked(hub: Hub, job: Download, draft: string): Promise<Downloaded> {
  for (let tries = 1;; tries++) {
    const answer = await retrying(hub, () => receive(hub, job, draft));
    if (answer.status === 404) return "absent";
    const outcome = await check(hub, job, draft, answer);
    if (!(outcome instanceof Error)) return outcome;
    remove(draft);
    if (tries === 2) throw outcome;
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

/** Checks the draft against a hash, or else against the stated size, or else by its format. */
async function check(hub: Hub, job: Download, draft: string, answer: Answer): Promise<Downloaded | Error> {
  const stated = job.hash || answer.hash ? answer : await head(hub, job.path);
  const wanted = job.hash ?? stated.hash;
  const file = fileAt(draft);
  const discarded = (how: string) =>
    new HubError("intercepted", `it came from ${answer.origin} with ${how}, and was discarded`);
  if (wanted) {
    const [kind, hashFile] = wanted.length === 64 ? ["SHA-256", sha256File] : ["the git ID", gitBlobId];
    const actual = await hashFile(file);
    return actual === wanted ? "checked" : discarded(`${kind} ${actual}, not ${wanted}`);
  }
  if (isWebPage(file)) return webPage(answer.origin);
  const size = stated.size ?? answer.size;
  if (size && file.size < size) return discarded(`${file.size} of ${size} bytes`);
  if (!size && isCut(job.name, file)) return discarded("its end missing");
  return size || showsItsEnd(job.name) ? "checked" : "unchecked";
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
