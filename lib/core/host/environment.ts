/** The process that we run in. */
import { existsSync, readFileSync } from "node:fs";
import process from "node:process";

/** An environment variable. One that is empty counts as not set. */
export function variable(name: string): string | undefined {
  return process.env[name] || undefined;
}

/** Outside a browser, `fetch` can return a redirect with its headers, where the hub states a file's hash. */
export const REDIRECTS: "manual" | "follow" = "manual";

export const PROCESS_ID: number = process.pid;

/** A killed process whose parent has not collected its exit code (a zombie) does not count. */
export function isRunning(id: number): boolean {
  try {
    const status = `/proc/${id}/status`;
    return process.kill(id, 0) && !(existsSync(status) && /^State:\s+Z/m.test(readFileSync(status, "utf8")));
  } catch (error) {
    return (error as { code?: string }).code === "EPERM";
  }
}

/** Such as "deno 2.5.0". Deno and Bun give a version of Node too, so they come first. */
export function runtime(): string {
  const name = ["deno", "bun", "node"].find((name) => process.versions[name])!;
  return `${name} ${process.versions[name]}`;
}

/**
 * Chooses the words of a remedy. `onMachine` may name a command, a flag, a folder or an environment variable. A
 * browser has none of these, so there the message gets `inBrowser`, or nothing.
 */
export function advice(onMachine: string, _inBrowser = ""): string {
  return onMachine;
}
