/** The process that we run in. */
import process from "node:process";

/** An environment variable. One that is empty counts as not set. */
export function variable(name: string): string | undefined {
  return process.env[name] || undefined;
}

/** Here `fetch` shows us each redirect, with its headers. */
export const REDIRECTS: "manual" | "follow" = "manual";

export const PROCESS_ID: number = process.pid;

export function isRunning(id: number): boolean {
  try {
    return process.kill(id, 0);
  } catch (error) {
    return (error as { code?: string }).code === "EPERM";
  }
}

/** Such as "deno 2.5.0". Deno and Bun give a version of Node too, so they come first. */
export function runtime(): string {
  const name = ["deno", "bun", "node"].find((name) => process.versions[name])!;
  return `${name} ${process.versions[name]}`;
}
