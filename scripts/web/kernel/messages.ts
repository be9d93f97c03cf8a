/** What the kernel's worker and its page send each other. */
import type { Choice, Offer } from "../page/offer.ts";

export type Content = Record<string, unknown>;

/** JupyterLite's files are here on the worker's disk. */
export const DRIVE = "/drive";

export type ToWorker =
  /** Comes first. `folder` is the notebook's, in the drive. */
  | { kind: "start"; folder: string; variables?: Record<string, string> }
  /** One of Jupyter's, such as `execute_request`. */
  | { kind: "request"; id: number; type: string; content: object }
  | { kind: "interrupt" }
  | { kind: "answer"; choice?: Choice }
  /** A file of the drive. Without `blob`, it has gone. */
  | { kind: "file"; path: string; blob?: Blob };

export type FromWorker =
  | { kind: "reply"; id: number; content: Content }
  /** An output of the cell that ran last. */
  | { kind: "publish"; type: string; content: Content }
  | { kind: "offer"; offer: Offer }
  | { kind: "progress"; text: string; fraction?: number }
  | { kind: "file"; path: string; blob?: Blob };
