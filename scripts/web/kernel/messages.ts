/** What the kernel's worker and its page can ask of each other. */
import type { Choice, Offer } from "../page/offer.ts";

export type Content = Record<string, unknown>;

/** JupyterLite's files are here on the worker's disk. */
export const DRIVE = "/drive";

export interface StartOptions {
  /** The notebook's folder, in the drive. */
  folder: string;
  variables?: Record<string, string>;
}

export interface KernelFunctions {
  /** Must be called first. */
  start(options: StartOptions): void;
  /** Answers one of Jupyter's requests, such as `execute_request`. */
  request(type: string, content: object): Promise<Content>;
  interrupt(): void;
  /** Writes a file of the drive to the worker's disk. Without `blob`, removes it. */
  setFile(path: string, blob?: Blob): void;
}

export interface PageFunctions {
  /** Shows an output of the cell that ran last. */
  publish(type: string, content: Content): void;
  /** Asks the user which weights to download, if any. */
  ask(offer: Offer): Promise<Choice | undefined>;
  /** Without `text`, the work has ended. */
  progress(text?: string, fraction?: number): void;
  /** Stores a file that a cell wrote. Without `blob`, removes it. */
  setFile(path: string, blob?: Blob): void;
}
