/**
 * Keeps a kernel's disk and JupyterLite's file browser in sync. So a cell reads what a learner uploaded, and what it
 * writes survives a reload and can be downloaded.
 */
import type { Contents, Entry } from "./jupyterlab.ts";

function blobOf({ format, content }: Entry): Blob {
  if (format === "json") return new Blob([JSON.stringify(content)]);
  if (format === "text") return new Blob([content as string]);
  return new Blob([Uint8Array.from(atob(content as string), (byte) => byte.charCodeAt(0))]);
}

function toBase64(blob: Blob): Promise<string> {
  const reader = new FileReader();
  reader.readAsDataURL(blob);
  return new Promise((resolve, reject) => {
    reader.onload = () => resolve(String(reader.result).split(",")[1] ?? "");
    reader.onerror = () => reject(reader.error);
  });
}

export class Drive {
  readonly #contents: Contents;
  /** When each file that the kernel has was last changed. */
  readonly #sent = new Map<string, string>();
  #hasChanged = true;
  readonly #onChange = () => void (this.#hasChanged = true);

  constructor(contents: Contents) {
    this.#contents = contents;
    contents.fileChanged.connect(this.#onChange);
  }

  close(): void {
    this.#contents.fileChanged.disconnect(this.#onChange);
  }

  async #list(folder: string): Promise<Entry[]> {
    const entries = (await this.#contents.get(folder, { content: true })).content as Entry[];
    const nested = entries.map((entry) => entry.type === "directory" ? this.#list(entry.path) : [entry]);
    return (await Promise.all(nested)).flat().filter(({ type }) => type === "file");
  }

  async sendChanges(send: (path: string, blob?: Blob) => void): Promise<void> {
    if (!this.#hasChanged) return;
    this.#hasChanged = false;
    const entries = await this.#list("");
    for (const path of this.#sent.keys()) {
      if (entries.some((entry) => entry.path === path)) continue;
      this.#sent.delete(path);
      send(path);
    }
    for (const { path, last_modified } of entries) {
      if (this.#sent.get(path) === last_modified) continue;
      send(path, blobOf(await this.#contents.get(path, { content: true })));
      this.#sent.set(path, last_modified);
    }
  }

  /** Stores a file that a cell wrote, or deletes one that it removed. */
  async receive(path: string, blob?: Blob): Promise<void> {
    if (!blob) {
      this.#sent.delete(path);
      return await this.#contents.delete(path);
    }
    const names = path.split("/");
    for (let depth = 1; depth < names.length; depth++) {
      const folder = names.slice(0, depth).join("/");
      await this.#contents.get(folder, { content: false })
        .catch(() => this.#contents.save(folder, { type: "directory", format: "json" }));
    }
    const saved = await this.#contents.save(path, {
      type: "file",
      format: "base64",
      content: await toBase64(blob),
    });
    this.#sent.set(path, saved.last_modified);
  }
}
