import { printable } from "./options.ts";

/** Reports long work on stderr: a line every two seconds, so short work says nothing. */
export function progress(label: string): (state: string) => void {
  let last = Date.now();
  return (state) => {
    if (Date.now() - last < 2000) return;
    last = Date.now();
    console.error(printable(`${label}: ${state}`));
  };
}
