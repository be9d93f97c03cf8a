/** What the kernel's worker reads in place of a disk: the compiler, the types, and the samples. */
import * as esbuild from "esbuild";
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { writeAtomic } from "../../../lib/core/host/mod.ts";
import { takeSnapshot } from "../../kernel/snapshot.ts";
import { listFiles, ROOT } from "../../paths.ts";
import { PACKAGES } from "../kernel/modules.ts";
import type { KernelFiles } from "../kernel/worker.ts";
import { KERNEL_FILES } from "../manifest.ts";

export async function writeKernelFiles(site: string): Promise<void> {
  const compiler = readFileSync(
    createRequire(import.meta.url).resolve("@tslab/typescript-for-tslab"),
    "utf8",
  );
  const { code } = await esbuild.transform(compiler, { minify: true }).finally(esbuild.stop);
  const folder = join(ROOT, "data/samples");
  const samples = listFiles(folder)
    .map((name) => [`/data/samples/${name}`, readFileSync(join(folder, name), "utf8")]);
  const files: KernelFiles = {
    compiler: code,
    snapshot: takeSnapshot(Object.keys(PACKAGES)),
    samples: Object.fromEntries(samples),
  };
  writeAtomic(join(site, KERNEL_FILES), gzipSync(JSON.stringify(files)));
}
