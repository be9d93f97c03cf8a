/** kit.json, format 1: what an offline kit holds, and the hash of each file. */
import { existsSync, statSync } from "node:fs";
import { join, resolve } from "node:path";
import { readText, sha256File } from "../../lib/core/hub/mod.ts";
import { fileAt, isRecord, writeAtomic } from "../../lib/core/host/mod.ts";

export interface KitModel {
  id: string;
  revision: string | null;
  /** What loaders are given: an alias or a hub ID. For a model that came from a folder, see `folder`. */
  source?: string;
  /** Its place in the kit. */
  folder?: string;
  /** A hash of the path that the folder came from. In a kit without it, a folder of the same name replaces this one. */
  origin?: string;
}

export interface Manifest {
  format: 1;
  /** The first is the one that lessons use unless told otherwise. */
  models: KitModel[];
  files: Record<string, { bytes: number; sha256: string }>;
}

export const isKit = (kit: string): boolean => existsSync(join(kit, "kit.json"));

export function readManifest(kit: string): Manifest {
  const path = join(kit, "kit.json");
  if (!isKit(kit)) throw new Error(`${kit} has no kit.json. Give a folder that \`tokenwalk kit\` made.`);
  try {
    const manifest = JSON.parse(readText(path));
    if (manifest.format === 1 && manifest.models[0].id && isRecord(manifest.files)) return manifest;
    throw new Error("not a manifest of format 1");
  } catch (error) {
    throw new Error(`${path} cannot be read (${(error as Error).message}). Copy the kit again.`);
  }
}

export function writeManifest(kit: string, manifest: Manifest): void {
  writeAtomic(join(kit, "kit.json"), `${JSON.stringify(manifest, null, 2)}\n`);
}

/** A sentence for each file that is missing or damaged. */
export async function checkKit(kit: string): Promise<string[]> {
  const faults = [];
  for (const [name, { bytes, sha256 }] of Object.entries(readManifest(kit).files)) {
    const size = statSync(join(kit, name), { throwIfNoEntry: false })?.size;
    if (size === undefined) faults.push(`${name} is missing.`);
    else if (size !== bytes) faults.push(`${name} has ${size} bytes, not ${bytes}.`);
    else if (await sha256File(fileAt(join(kit, name))) !== sha256) {
      faults.push(`${name} differs from its hash.`);
    }
  }
  return faults;
}

/** The variables under which loaders read the kit, and nothing else. */
export function kitVariables(kit: string): Record<string, string> {
  const [{ source, folder = "" }] = readManifest(kit).models;
  return {
    HF_HUB_CACHE: resolve(kit, "hub"),
    HF_HUB_OFFLINE: "1",
    TOKENWALK_MODEL: source ?? resolve(kit, folder),
  };
}
