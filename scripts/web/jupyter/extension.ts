/**
 * The JupyterLite extension, as a container of webpack's module federation. That is only an object with `init`
 * and `get`, so it needs no webpack.
 */
import { remember } from "../page/choices.ts";
import type { App, KernelOptions, Packages } from "./jupyterlab.ts";
import { defineKernel } from "./kernel.ts";

/** The page's packages, by name and version. */
type Scope = Record<string, Record<string, { get(): Promise<() => unknown> }>>;

const SHARED = ["@jupyterlite/services", "@jupyterlab/apputils", "@jupyterlab/mainmenu", "@lumino/widgets"];

/** This script is jupyter/extensions/tokenwalk/remoteEntry.js. */
const site = new URL("../../../", (document.currentScript as HTMLScriptElement).src);
/** Read now, because JupyterLite removes it from the address as it starts. */
const linked = new URLSearchParams(location.search).get("path");

function definePlugin(packages: Packages) {
  const { IKernelSpecs, IKernelClient } = packages["@jupyterlite/services"];

  function activate(
    { serviceManager, commands, restored }: App,
    specs: { register(options: object): void },
    client: { interrupt(id: string): Promise<void> },
    menus: { kernelMenu: { addGroup(items: object[]): void } },
  ): void {
    const Kernel = defineKernel(packages, site, serviceManager.contents);
    const kernels = new Map<string, InstanceType<typeof Kernel>>();
    specs.register({
      spec: { name: "tokenwalk", display_name: "tokenwalk", language: "typescript", argv: [], resources: {} },
      create: (options: KernelOptions) => kernels.set(options.id, new Kernel(options)).get(options.id),
    });

    // JupyterLite's stop button only cancels the queued cells, and does not interrupt the kernel.
    const dropWaiting = client.interrupt.bind(client);
    client.interrupt = async (id) => {
      await dropWaiting(id);
      kernels.get(id)?.interrupt();
    };

    // The tabs of the last visit are restored after the linked notebook has opened, and would hide it.
    if (linked) restored.then(() => commands.execute("docmanager:open", { path: linked }));

    const command = "tokenwalk:choose-model";
    commands.addCommand(command, {
      label: "Choose the Model Again",
      async execute() {
        await remember(site.href, "ask");
        const message = "Run the lesson's first cell again. If it needs weights, you will be asked which.";
        packages["@jupyterlab/apputils"].Notification.emit(message, "info", { autoClose: 8000 });
      },
    });
    menus.kernelMenu.addGroup([{ command }]);
  }

  const requires = [IKernelSpecs, IKernelClient, packages["@jupyterlab/mainmenu"].IMainMenu];
  return { id: "tokenwalk:kernel", autoStart: true, requires, activate };
}

let scope: Scope;
const containers = (globalThis as { _JUPYTERLAB?: Record<string, object> })._JUPYTERLAB ??= {};
containers.tokenwalk = {
  init: (shared: Scope) => void (scope = shared),
  async get() {
    const load = async (name: string) => [name, (await Object.values(scope[name])[0].get())()];
    const plugin = definePlugin(Object.fromEntries(await Promise.all(SHARED.map(load))));
    return () => ({ __esModule: true, default: plugin });
  },
};
