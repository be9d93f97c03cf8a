import { printable } from "./options.ts";

/** `fraction` runs from 0 to 1, where the work's size is known. */
export type ProgressListener = (text: string, fraction?: number) => void;

let listener: ProgressListener | undefined;

/** A page has no stderr that anybody reads, and draws a bar instead. */
export function sendProgressTo(to: ProgressListener | undefined): void {
  listener = to;
}

/** Reports long work on stderr: a line every two seconds, so short work says nothing. */
export function progress(label: string): (state: string, fraction?: number) => void {
  let last = Date.now();
  return (state, fraction) => {
    if (listener) return listener(`${label}: ${state}`, fraction);
    if (Date.now() - last < 2000) return;
    last = Date.now();
    console.error(printable(`${label}: ${state}`));
  };
}
