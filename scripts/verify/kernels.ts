/**
 * Kernels for replays on this machine. Each notebook runs in a new process, so nothing passes from one to the next.
 * Most of a kernel's start is its compiler's, so the cells are compiled in a second kernel. That one runs no cell,
 * and serves one notebook after another.
 */
import { type KernelSpec, NO_WARM_UP } from "../kernel/spec.ts";
import { type Cells, type Kernel, type Kernels, startKernel } from "./client.ts";
import { createMessage } from "../kernel/wire.ts";

export function openLocalKernels(spec: KernelSpec, signal?: AbortSignal): Kernels {
  const launch = (folder: string) =>
    startKernel({ ...spec, argv: [...spec.argv, NO_WARM_UP] }, folder, signal);
  /** The compilers that no notebook is using. Each resolves imports from the folder that it started in. */
  const idle: { folder: string; compiler: Kernel }[] = [];

  async function takeCompiler(folder: string): Promise<Kernel> {
    const last = idle.pop();
    const isReset = last?.folder === folder &&
      await last.compiler.request("reset_request").then(({ status }) => status === "ok", () => false);
    if (isReset) return last.compiler;
    await last?.compiler.stop();
    return await launch(folder);
  }

  async function start(folder: string): Promise<Cells> {
    const starting = [takeCompiler(folder), launch(folder)];
    const [compiler, runner] = await Promise.all(starting).catch(async (error) => {
      await Promise.allSettled(starting.map(async (kernel) => (await kernel).stop()));
      throw error;
    });
    let isCompiling = false;
    return {
      async request(type, content = {}, options = {}) {
        if (type !== "execute_request") return await runner.request(type, content, options);
        isCompiling = true;
        // The time limit is for the cell's own work, which the first reading of the library's types is not.
        const seconds = Math.max(options.seconds ?? 0, 60);
        const { compiled, error } = await compiler.request("compile_request", content, { seconds });
        isCompiling = false;
        if (!compiled) {
          options.onMessage?.(createMessage("error", error as object));
          return { status: "error", ...error as object };
        }
        const reply = await runner.request(type, { ...content, compiled }, options);
        await compiler.request("commit_request", { unfinished: reply.unfinished ?? [] });
        return reply;
      },
      async stop() {
        await runner.stop();
        if (isCompiling) await compiler.stop();
        else idle.push({ folder, compiler });
      },
    };
  }

  async function close(): Promise<void> {
    await Promise.all(idle.splice(0).map(({ compiler }) => compiler.stop()));
  }
  return { start, close };
}
