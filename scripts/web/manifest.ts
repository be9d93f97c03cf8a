/** site.json: the models that a site holds. `tokenwalk site` writes it, and the pages read it. */

export interface HeldFile {
  bytes: number;
  sha256: string;
}

export interface HeldModel {
  /** The name to display. */
  name: string;
  /** What the loaders are given: `qwen3`, `smollm2`, or a folder on the page's disk. */
  source: string;
  /** The model's files, by their paths on the page's disk. */
  files: Record<string, HeldFile>;
}

export interface SiteManifest {
  format: 1;
  /** The first is the one that the lessons use. */
  models: HeldModel[];
  /** Environment variables for the library, such as HF_ENDPOINT. */
  variables: Record<string, string>;
}

/** The folders of a page's disk: downloads, which are kept for the next visit, and models that were folders. */
export const CACHE = "/cache";
export const FOLDERS = "/models";

export const isWeights = (path: string): boolean => path.endsWith(".safetensors");

/** The extension of a text that we compressed, as not every host does. Some hosts would unpack a `.gz`. */
export const GZIPPED = ".gzipped";

export const KERNEL_FILES = `app/kernel${GZIPPED}`;

/** The path of a model's file in the site. Its name is the hash of its content. */
export function heldPath(path: string, { sha256 }: HeldFile): string {
  return `models/${sha256}${isWeights(path) ? ".bin" : GZIPPED}`;
}
