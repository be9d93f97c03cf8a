/** Jupyter's stop button, as long-running steps see it. */

let current = new AbortController();

/** Aborts the work under way. The kernel calls this; work that starts later is not affected. */
export function interrupt(): void {
  current.abort(new DOMException("Interrupted.", "AbortError"));
  current = new AbortController();
}

/** Take this once, when a download or a generation starts. */
export function interruptSignal(): AbortSignal {
  return current.signal;
}
