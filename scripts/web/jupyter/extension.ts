/**
 * The JupyterLite extension, as a container of webpack's module federation. That is only an object with `init`
 * and `get`, so it needs no webpack.
 */
import { remember } from "../page/choices.ts";
import { guardDocuments } from "./documents.ts";
import type { App, Contents, KernelOptions, Packages } from "./jupyterlab.ts";
import { defineKernel } from "./kernel.ts";

/** The page's packages, by name and version. */
type Scope = Record<string, Record<string, { get(): Promise<() => unknown> }>>;

const PHONE = "(max-width: 760px)";
/**
 * The right bar is one pixel wide, because Lumino reads a maximum of 0 as none, and then gives the bar half the screen.
 * The clipboard's buttons would push those that run and stop a cell out of the toolbar.
 */
const PHONE_STYLE = `@media ${PHONE} {
  #main .jp-SideBar.jp-mod-right { min-width: 1px; max-width: 1px; border: 0; visibility: hidden }
  #main .jp-NotebookPanel-toolbar > :is([data-jp-item-name=cut], [data-jp-item-name=copy], [data-jp-item-name=paste]) {
    display: none;
  }
}`;
const SHARED = ["@jupyterlite/services", "@jupyterlab/apputils", "@jupyterlab/mainmenu", "@lumino/widgets"];

/** This script is jupyter/extensions/tokenwalk/remoteEntry.js. */
const site = new URL("../../../", (document.currentScript as HTMLScriptElement).src);
/** Read now, because JupyterLite removes it from the address as it starts. */
const linked = new URLSearchParams(location.search).get("path");

/** A download gives the stored file, and a hidden tab may be closed. Neither can wait for the next autosave. */
function saveBeforeLeaving(contents: Contents, shell: App["shell"]): void {
  const saveAll = () =>
    Promise.allSettled(
      [...shell.widgets("main")].map(({ context }) => context?.model.dirty && context.save()),
    );
  const getDownloadUrl = contents.getDownloadUrl.bind(contents);
  contents.getDownloadUrl = (path) => saveAll().then(() => getDownloadUrl(path));
  document.addEventListener("visibilitychange", () => document.hidden && saveAll());
}

/** On a phone the file browser leaves no room for a notebook, so it is open only from a tap until a file opens. */
function makeRoomOnPhones(shell: App["shell"]): void {
  const collapse = () => matchMedia(PHONE).matches && !shell.leftCollapsed && shell.collapseLeft();
  document.head.append(Object.assign(document.createElement("style"), { textContent: PHONE_STYLE }));
  shell.currentChanged.connect(collapse);
  // JupyterLab opens the file browser at several moments of its start.
  if (linked) shell.layoutModified.connect(collapse);
  addEventListener("pointerdown", () => shell.layoutModified.disconnect(collapse), { capture: true });
}

function definePlugin(packages: Packages) {
  const { IKernelSpecs, IKernelClient } = packages["@jupyterlite/services"];

  function activate(
    { serviceManager, commands, restored, shell }: App,
    specs: { register(options: object): void },
    client: { interrupt(id: string): Promise<void> },
    menus: { kernelMenu: { addGroup(items: object[]): void } },
  ): void {
    const { contents } = serviceManager;
    const { Notification } = packages["@jupyterlab/apputils"];
    const open = (path: string) => commands.execute("docmanager:open", { path });
    guardDocuments(contents, site, (message, path) => {
      const actions = path ? [{ label: "Open it", callback: () => open(path) }] : [];
      Notification.emit(message, "info", { autoClose: false, actions });
    });
    saveBeforeLeaving(contents, shell);

    const Kernel = defineKernel(packages, site, contents);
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
    if (linked) restored.then(() => open(linked));
    // The file browser shows the lesson's own edition, where the next lesson is.
    const showFolder = () =>
      commands.execute("filebrowser:go-to-path", { path: linked, dontShowBrowser: true });
    if (linked?.includes("/")) restored.then(showFolder);
    makeRoomOnPhones(shell);

    const command = "tokenwalk:choose-model";
    commands.addCommand(command, {
      label: "Choose the Model Again",
      async execute() {
        await remember(site.href, "ask");
        const message = "Run the lesson's first cell again. If it needs weights, you will be asked which.";
        Notification.emit(message, "info", { autoClose: 8000 });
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
