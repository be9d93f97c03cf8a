/** Finds and starts onnxruntime's two builds, and tells how much memory they have. */
import { mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir, totalmem } from "node:os";
import { join, parse, relative } from "node:path";
import process from "node:process";
import { isMainThread } from "node:worker_threads";
import { writing } from "./disk.ts";

export const DEVICES: readonly string[] = ["wasm", "cpu"];

let memoryBytes: number | undefined;

/** The system is asked once, because that reads files, and every pass of a model checks its room. */
export function machineMemory(): number {
  return memoryBytes ??= Math.min(totalmem(), process.constrainedMemory?.() || Infinity);
}

/** A new instance of onnxruntime-web's WebAssembly module, which starts no threads. */
export async function startWasm<Module>(): Promise<Module> {
  // @ts-ignore: the package has no types for this entry point.
  const { default: instantiate } = await import("onnxruntime-web/ort-wasm-simd-threaded.mjs");
  return instantiate({ numThreads: 1 });
}

export async function loadNative(): Promise<typeof import("onnxruntime-node")> {
  await disableTelemetry();
  return (await import("onnxruntime-node")).default;
}

/** onnxruntime-web's own interface, which is onnxruntime-node's too. Its first session fixes the threads. */
export async function loadWeb(threads: number): ReturnType<typeof loadNative> {
  const ort = await import(import.meta.resolve("onnxruntime-web"));
  ort.env.wasm.numThreads = threads;
  return ort;
}

/** onnxruntime-node reads only below one folder, and follows no link out of it. The hub's cache is made of links. */
export function pathFromRoot(path: string): { root: string; location: string } {
  const real = realpathSync(path);
  const { root } = parse(real);
  return { root, location: relative(root, real) };
}

/** A temporary folder, which exists from the first `write`. */
export interface Scratch {
  write(name: string, data: ArrayBufferView): { path: string; offset: number; length: number };
  remove(): void;
}

export function openScratch(): Scratch {
  let folder: string | undefined;
  return {
    write(name, { buffer, byteOffset, byteLength }) {
      folder ??= mkdtempSync(join(tmpdir(), "tokenwalk-"));
      const path = join(folder, name);
      writing(path, () => writeFileSync(path, new Uint8Array(buffer, byteOffset, byteLength)));
      return { path, offset: 0, length: byteLength };
    },
    remove() {
      if (folder) rmSync(folder, { recursive: true });
    },
  };
}

const NO_TELEMETRY = "ORT_DISABLE_TELEMETRY";
const LIBC: Record<string, string> = { linux: "libc.so.6", darwin: "libSystem.B.dylib" };

/**
 * onnxruntime-node reports each session to Microsoft unless this variable is set when the first one starts.
 * On Bun, and in a worker on Node, `process.env` is a copy that native code never sees.
 */
async function disableTelemetry(): Promise<void> {
  const { bun, deno } = process.versions;
  if (bun && LIBC[process.platform]) {
    const ffi = "bun:ffi"; // Not a literal, which the other runtimes would try to resolve.
    const libc = (await import(ffi)).dlopen(LIBC[process.platform], {
      setenv: { args: ["ptr", "ptr", "i32"] },
    });
    libc.symbols.setenv(...[NO_TELEMETRY, "1"].map((text) => new TextEncoder().encode(`${text}\0`)), 1);
  } else if (!isMainThread && !deno && process.env[NO_TELEMETRY] !== "1") {
    throw new Error(`A worker cannot turn off onnxruntime-node's telemetry. Start with ${NO_TELEMETRY}=1.`);
  }
  process.env[NO_TELEMETRY] = "1";
}
