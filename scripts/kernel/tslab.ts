/** The parts of tslab 1.0.22 that the kernel is made of. They are internals, so the version is pinned. */
import Module, { createRequire } from "node:module";
import { adaptCompiler, type TypeScript } from "./compiler.ts";

const require = createRequire(createRequire(import.meta.url).resolve("tslab"));

// tslab takes no compiler options, so it is handed a compiler that applies ours.
const filename = require.resolve("@tslab/typescript-for-tslab");
export const ts: TypeScript = require(filename);
const exports = { ...ts, ...adaptCompiler(ts), __esModule: true };
require.cache[filename] = Object.assign(new Module(filename), { filename, loaded: true, exports });

export const { createConverter }: typeof import("tslab/dist/converter.js") = require("./converter.js");
export const { createExecutor }: typeof import("tslab/dist/executor.js") = require("./executor.js");
export const jupyter: typeof import("tslab/dist/jupyter.js") = require("./jupyter.js");
