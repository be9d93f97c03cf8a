/** What the kernel's worker reads in place of a disk: the types that cells are checked against, and the samples. */
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { writeAtomic } from "../../../lib/host/disk.ts";
import { takeSnapshot } from "../../kernel/snapshot.ts";
import { listFiles, ROOT } from "../../paths.ts";
import { MODULES } from "../kernel/modules.ts";
import type { KernelFiles } from "../kernel/worker.ts";

export function writeKernelFiles(site: string): void {
  const folder = join(ROOT, "data/samples");
  const samples = listFiles(folder)
    .map((name) => [`/data/samples/${name}`, readFileSync(join(folder, name), "utf8")]);
  const files: KernelFiles = {
    snapshot: takeSnapshot(Object.keys(MODULES).filter((name) => !name.startsWith("tokenwalk"))),
    samples: Object.fromEntries(samples),
  };
  writeAtomic(join(site, "app/kernel.json"), JSON.stringify(files));
}
