/// <reference lib="dom" />
/** The parts of JupyterLab and JupyterLite that the extension uses. They come from the page, not from a package. */
import type { Content } from "../kernel/messages.ts";

export interface KernelOptions {
  id: string;
  /** The notebook's folder. */
  location: string;
}

export interface BaseKernel {
  readonly executionCount: number;
  dispose(): void;
  stream(content: Content): void;
  displayData(content: Content): void;
  updateDisplayData(content: Content): void;
  publishExecuteResult(content: Content): void;
  publishExecuteError(content: Content): void;
}

export interface Entry {
  path: string;
  type: "directory" | "notebook" | "file";
  last_modified: string;
  format: "json" | "text" | "base64";
  content: unknown;
}

export interface FileChange {
  type: "new" | "delete" | "rename" | "save";
  oldValue: Partial<Entry> | null;
  newValue: Partial<Entry> | null;
}

interface Signal<Change = unknown> {
  connect(listener: (sender: unknown, change: Change) => void): void;
  disconnect(listener: (sender: unknown, change: Change) => void): void;
  emit(change: Change): void;
}

export interface Contents {
  fileChanged: Signal<FileChange>;
  get(
    path: string,
    options?: { content: boolean; hash?: boolean } & Partial<Pick<Entry, "type" | "format">>,
  ): Promise<Entry>;
  getDownloadUrl(path: string): Promise<string>;
  save(path: string, entry: Partial<Entry>): Promise<Entry>;
  delete(path: string): Promise<void>;
}

/** What an open document has. */
export interface DocumentContext {
  model: { dirty: boolean };
  save(): Promise<void>;
}

export interface App {
  shell: {
    leftCollapsed: boolean;
    collapseLeft(): void;
    currentChanged: Signal;
    layoutModified: Signal;
    widgets(area: "main"): Iterable<{ context?: DocumentContext }>;
  };
  serviceManager: { contents: Contents };
  restored: Promise<void>;
  commands: {
    addCommand(id: string, command: { label: string; execute(): unknown }): void;
    execute(id: string, args: object): Promise<unknown>;
  };
}

export interface Packages {
  "@jupyterlite/services": {
    BaseKernel: new (options: KernelOptions) => BaseKernel;
    IKernelSpecs: unknown;
    IKernelClient: unknown;
  };
  "@jupyterlab/apputils": {
    Dialog: {
      new (options: object): { launch(): Promise<{ button: { accept: boolean } }>; reject(): void };
      okButton(options: { label: string }): object;
      cancelButton(): object;
    };
    Notification: { emit(message: string, type: string, options: object): string };
  };
  "@jupyterlab/mainmenu": { IMainMenu: unknown };
  "@lumino/widgets": { Widget: new (options: { node: HTMLElement }) => object };
}
