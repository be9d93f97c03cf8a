/** What the kernel's worker reads in place of a disk: the compiler, the types, the samples and the checkers. */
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
  const samples = ["data/samples", "notebooks/exercises"]
    .flatMap((folder) => listFiles(join(ROOT, folder)).map((name) => `${folder}/${name}`))
    .map((path) => [`/${path}`, readFileSync(join(ROOT, path), "utf8")]);
  const files: KernelFiles = {
    compiler: code,
    snapshot: takeSnapshot(Object.keys(PACKAGES)),
    samples: Object.fromEntries(samples),
  };
  writeAtomic(join(site, KERNEL_FILES), gzipSync(JSON.stringify(files)));
}
