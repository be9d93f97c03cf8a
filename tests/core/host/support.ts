import * as esbuild from "esbuild";
import { ROOT } from "../../support/inputs.ts";

/** The package as a user's bundler makes it for a browser: no alias, no polyfill, and nothing left out. */
export async function bundle(entryPoints = ["tokenwalk"]) {
  try {
    const { outputFiles, metafile, warnings } = await esbuild.build({
      absWorkingDir: ROOT,
      stdin: {
        contents: entryPoints.map((entryPoint) => `export * from "${entryPoint}";`).join("\n"),
        resolveDir: ROOT,
      },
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
