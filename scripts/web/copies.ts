/** How a learner's copy of a course's file follows the course. `init` and JupyterLite both decide here. */
import { sha256 } from "@noble/hashes/sha2.js";
import { bytesToHex, utf8ToBytes } from "@noble/hashes/utils.js";
import { RELEASED } from "./released-lessons.ts";

/** Of a notebook, only what a person typed counts. Running it adds outputs, and an empty cell at its end. */
function typedText(content: string | object): string {
  if (typeof content === "string") return content.replace(/^\ufeff/, "").replaceAll("\r\n", "\n");
  const { cells } = content as { cells: { cell_type: string; source: string | string[] }[] };
  const typed = cells.map(({ cell_type, source }) => [cell_type, typedText([source].flat().join("")).trim()]);
  return JSON.stringify(typed.filter(([, source]) => source !== ""));
}

/** A short hash that changes when a file is edited. `content` is a parsed notebook, or another file's text. */
export function fingerprint(content: string | object): string {
  return bytesToHex(sha256(utf8ToBytes(typedText(content)))).slice(0, 16);
}

export interface Fingerprints {
  /** Of the learner's copy, as it is now. */
  copy: string;
  /** Of the course's file, as it is now. */
  course: string;
  /** Of the course's file when the learner last received it. The first releases recorded none. */
  received?: string;
}

/**
 * `replace` if the course has changed and the copy is unedited, and `put-beside` if both have changed. The caller
 * then records `course` as received, so that each new version is offered once.
 */
export function decideUpdate({ copy, course, received }: Fingerprints): "keep" | "replace" | "put-beside" {
  if (copy === course) return "keep";
  if (copy === received || RELEASED.has(copy)) return "replace";
  return received === course ? "keep" : "put-beside";
}

/** Where a new version goes beside an edited copy: `02-templates.new.ipynb`, then `02-templates.new-2.ipynb`. */
export function besideName(path: string, count = 1): string {
  return path.replace(/(\.[^./]+)?$/, `.new${count > 1 ? `-${count}` : ""}$1`);
}

/** The path of the file beside which `besideName` put this one. Any other path is returned as it is. */
export function originalName(path: string): string {
  return path.replace(/\.new(-\d+)?(?=(\.[^./]+)?$)/, "");
}
