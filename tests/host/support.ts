import * as esbuild from "esbuild";
import { ROOT } from "../support/inputs.ts";

/** lib/mod.ts as a user's bundler makes it for a browser: no alias, no polyfill, and nothing left out. */
export async function bundle() {
  try {
    const { outputFiles, metafile, warnings } = await esbuild.build({
      absWorkingDir: ROOT,
      entryPoints: ["lib/mod.ts"],
      bundle: true,
      platform: "browser",
      format: "esm",
      metafile: true,
      write: false,
      logLevel: "silent",
    });
    return { code: outputFiles[0].text, metafile, warnings };
  } finally {
    await esbuild.stop();
  }
}
