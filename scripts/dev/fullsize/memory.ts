/** Watches the memory of a process and of all that it starts, through Linux's /proc. */
import { readdirSync, readFileSync } from "node:fs";

export interface Peaks {
  /** The most bytes that any one process held, as Linux recorded it. */
  largest: number;
  /** The most that all held at once, among the samples. */
  together: number;
}

/** Gives a function that ends the watch. */
export function watchMemory(root: number): () => Peaks {
  const peaks = { largest: 0, together: 0 };
  const timer = setInterval(() => {
    const family = new Set([root]);
    const all = statuses();
    for (const parent of family) for (const { Pid, PPid } of all) if (PPid === parent) family.add(Pid);
    const ours = all.filter(({ Pid, VmRSS }) => family.has(Pid) && VmRSS);
    peaks.largest = Math.max(peaks.largest, ...ours.map(({ VmHWM }) => VmHWM * 1024));
    peaks.together = Math.max(peaks.together, ours.reduce((sum, { VmRSS }) => sum + VmRSS * 1024, 0));
  }, 200);
  return () => (clearInterval(timer), peaks);
}

/** The numbers in each running process's status file, by name. Sizes are in KiB. */
function statuses(): Record<string, number>[] {
  return readdirSync("/proc").filter((name) => /^\d+$/.test(name)).flatMap((pid) => {
    try {
      const fields = readFileSync(`/proc/${pid}/status`, "utf8").matchAll(/^(\w+):\s+(\d+)/gm);
      return [Object.fromEntries([...fields].map(([, name, value]) => [name, Number(value)]))];
    } catch {
      return []; // It has just ended.
    }
  });
}
