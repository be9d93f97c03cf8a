/** A page has no environment. It may set `globalThis.TOKENWALK_ENV = { HF_ENDPOINT: "…" }` in its place. */

export function variable(name: string): string | undefined {
  return (globalThis as { TOKENWALK_ENV?: Record<string, string> }).TOKENWALK_ENV?.[name] || undefined;
}

/** A browser hides a redirect from the page, so it must follow it itself. It sends no token to another origin. */
export const REDIRECTS: "manual" | "follow" = "follow";

export const PROCESS_ID = 1;

/** No other page shares this one's files. */
export function isRunning(id: number): boolean {
  return id === PROCESS_ID;
}

export function runtime(): string {
  return navigator.userAgent;
}

export function advice(_onMachine: string, inBrowser = ""): string {
  return inBrowser;
}
