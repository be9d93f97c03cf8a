/** The site's scripts, in its folder app/. The pages share what they have in common, such as the library. */
import * as esbuild from "esbuild";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { copyFile } from "../../files.ts";
import { ROOT } from "../../paths.ts";

export const WEB = join(ROOT, "scripts/web");

/** The entry points, by their names in app/. */
export const PLAYGROUND = {
  main: "playground/main.ts",
  worker: "playground/worker.ts",
  style: "playground/style.css",
};
export const KERNEL = { kernel: "kernel/worker.ts" };

const ONNXRUNTIME = ["ort-wasm-simd-threaded.mjs", "ort-wasm-simd-threaded.wasm"];

export async function runEsbuild(options: esbuild.BuildOptions): Promise<void> {
  try {
    await esbuild.build({
      absWorkingDir: ROOT,
      bundle: true,
      platform: "browser",
      target: "es2022",
      // Names are not minified, because cells print them, as in `[class TemplateError]`.
      minifyWhitespace: true,
      minifySyntax: true,
      logLevel: "silent",
      ...options,
    });
  } finally {
    await esbuild.stop();
  }
}

export async function bundleApp(site: string, entries: Record<string, string>): Promise<void> {
  const outdir = join(site, "app");
  const entryPoints = Object.entries(entries).map(([out, path]) => ({ out, in: join(WEB, path) }));
  await runEsbuild({ entryPoints, outdir, format: "esm", splitting: true });
  const require = createRequire(import.meta.url);
  copyFile(require.resolve("@mlc-ai/web-xgrammar"), join(outdir, "xgrammar.js"));
  const from = dirname(require.resolve("onnxruntime-web"));
  for (const name of ONNXRUNTIME) copyFile(join(from, name), join(outdir, name));
}
