/** site.json: the models that a site holds. `tokenwalk site` writes it, and the pages read it. */

export interface HeldFile {
  bytes: number;
  sha256: string;
}

export interface HeldModel {
  /** What people call it. */
  name: string;
  /** What the loaders are given: `qwen3`, `smollm2`, or a folder on the page's disk. */
  source: string;
  /** By their paths on the page's disk. */
  files: Record<string, HeldFile>;
}

export interface SiteManifest {
  format: 1;
  /** The first is the one that the lessons use. */
  models: HeldModel[];
  /** Stand in for the environment, such as HF_ENDPOINT. */
  variables: Record<string, string>;
}

/** The folders of a page's disk: downloads, which are kept for the next visit, and models that were folders. */
export const CACHE = "/cache";
export const FOLDERS = "/models";

export const isWeights = (path: string): boolean => path.endsWith(".safetensors");

/** The ending of a large text that the site has compressed itself, as not every host does. Some unpack a `.gz`. */
export const GZIPPED = ".gzipped";

export const KERNEL_FILES = `app/kernel${GZIPPED}`;

/** Where a site has a file. It is named for its content. */
export function heldPath(path: string, { sha256 }: HeldFile): string {
  return `models/${sha256}${isWeights(path) ? ".bin" : GZIPPED}`;
}
