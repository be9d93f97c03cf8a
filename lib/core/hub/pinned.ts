/** The two models that the lessons have expected values for. All hashes are SHA-256. */
import { TABLES } from "../../../data/tables.js";

export interface PinnedModel {
  id: string;
  revision: string;
  /** A download that differs from its hash here is refused. */
  hashes: Record<string, string>;
  /** Of the template's text and of `model.safetensors`: these identify the model in any folder. */
  template: string;
  weights: string;
  /** Templates of earlier commits, which give the same values for every claim. */
  earlier_templates?: string[];
}

/** One of the JSON files that `data/tables.js` lists. */
export function readData<T>(name: string): T {
  return structuredClone(TABLES[name]) as T;
}

export const PINNED: Record<"qwen3" | "smollm2", PinnedModel> = readData("models.json");
