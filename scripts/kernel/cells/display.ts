/** The module "tslab" as cells get it. The package's own `display` writes only to the package's own server. */
import type { Display } from "tslab";
import type { Bundle } from "../wire.ts";

/** Sends a message about the cell that ran last. */
export type Publish = (type: string, content: object) => void;

const toBase64 = (bytes: Uint8Array) => btoa(Array.from(bytes, (byte) => String.fromCharCode(byte)).join(""));

function createDisplay(show: (data: Bundle) => void): Display {
  const raw = (type: string, content: string | Uint8Array) =>
    show({ [type]: content instanceof Uint8Array ? toBase64(content) : content });
  const as = (type: string) => (content: string | Uint8Array) => raw(type, content);
  return {
    javascript: as("text/javascript"),
    html: as("text/html"),
    markdown: as("text/markdown"),
    latex: as("text/latex"),
    svg: as("image/svg+xml"),
    png: as("image/png"),
    jpeg: as("image/jpeg"),
    gif: as("image/gif"),
    pdf: as("application/pdf"),
    text: as("text/plain"),
    raw,
  };
}

export function createTslabModule(publish: Publish, node: string): object {
  /** One output, which each further call replaces. */
  function newDisplay(): Display {
    const transient = { display_id: Math.random().toString(36).slice(2) };
    let type = "display_data";
    return createDisplay((data) => {
      publish(type, { data, metadata: {}, transient });
      type = "update_display_data";
    });
  }
  const display = createDisplay((data) => publish("display_data", { data, metadata: {} }));
  const module = { display, newDisplay, versions: { ...VERSIONS, node } };
  return { ...module, default: module };
}

/** Both are pinned in package.json. They stand here so that a kernel can name them before it loads the compiler. */
export const VERSIONS = { tslab: "1.0.22", typescript: "5.0.4" };
