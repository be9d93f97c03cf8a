// Deno and Node refuse TypeScript under node_modules, so an installed package runs a JavaScript copy in dist/.
// A tarball brings that copy along. Installs from git run no script of ours, so there it is made on first use.
import { createHash } from "node:crypto";
import fs from "node:fs";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import process from "node:process";
import { fileURLToPath } from "node:url";

const ROOT = fileURLToPath(new URL("../", import.meta.url));
const DIST = join(ROOT, "dist");

const filesIn = (folder, kind) =>
  fs.readdirSync(join(ROOT, folder), { recursive: true }).filter((name) => kind.test(name)).sort()
    .map((name) => join(ROOT, folder, name));

const library = filesIn("lib", /\.ts$/);
const sources = [...library, ...filesIn("scripts", /\.ts$/)];

/** An empty file, named for what the copy was made from, so that a changed clone is compiled again. */
const stamp = [...sources, ...filesIn("data", /\.\w+$/)]
  .reduce((hash, path) => hash.update(fs.readFileSync(path)), createHash("sha256")).digest("hex");
const isCurrent = () => fs.existsSync(join(DIST, stamp));

function compile(outDir) {
  const require = createRequire(import.meta.url);
  const ts = require("@tslab/typescript-for-tslab");
  const write = (path, text) => {
    fs.mkdirSync(dirname(path), { recursive: true });
    fs.writeFileSync(path, text.replace(/(["'`]\.\.?\/[^"'`\s]*)\.ts(?=["'`])/g, "$1.js"));
  };
  const { options } = ts.convertCompilerOptionsFromJson({
    target: "es2022",
    module: "esnext",
    moduleResolution: "bundler",
    lib: ["esnext", "webworker"], // The second has WebAssembly.
    typeRoots: [join(require.resolve("@types/node/package.json"), "../..")],
    types: ["node"],
    strict: true,
    declaration: true,
    allowImportingTsExtensions: true,
  }, ROOT);
  for (const path of sources) {
    const { outputText } = ts.transpileModule(fs.readFileSync(path, "utf8"), { compilerOptions: options });
    write(join(outDir, path.slice(ROOT.length).replace(/ts$/, "js")), outputText);
  }
  const { diagnostics } = ts.createProgram(library, {
    ...options,
    rootDir: ROOT,
    outDir,
    emitDeclarationOnly: true,
  })
    .emit(undefined, write);
  for (const { file, messageText } of diagnostics) {
    throw new Error(`${file?.fileName}: ${ts.flattenDiagnosticMessageText(messageText, " ")}`);
  }
  fs.cpSync(join(ROOT, "data"), join(outDir, "data"), { recursive: true });
  fs.writeFileSync(join(outDir, stamp), "");
}

/** Makes dist/ if need be. It appears whole or not at all, also when several processes start at once. */
export function build() {
  if (isCurrent()) return;
  console.error("tokenwalk: compiling to JavaScript. This happens once.");
  const draft = `${DIST}.${process.pid}`;
  try {
    compile(draft);
    if (!isCurrent()) fs.rmSync(DIST, { recursive: true, force: true });
    fs.renameSync(draft, DIST);
  } catch (error) {
    if (isCurrent()) return;
    throw new Error(
      `tokenwalk cannot compile itself into ${DIST} (${error.message.split("\n")[0]}). ` +
        "Install its dependencies, and run `tokenwalk doctor` once as a user who may write there.",
    );
  } finally {
    fs.rmSync(draft, { recursive: true, force: true });
  }
}

// `npm pack` runs this file. In a clone without its dependencies, it leaves the work to the first use.
if (process.argv[1] === fileURLToPath(import.meta.url) && fs.existsSync(join(ROOT, "node_modules"))) build();
