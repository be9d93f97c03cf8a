/** The choices that are shown before weights are downloaded, each with its download size and its memory. */
import {
  head,
  hubEndpoint,
  type LoadOptions,
  type ModelFiles,
  openFiles,
  PINNED,
  readText,
} from "../../../lib/core/hub/mod.ts";
import { dirname, exists, interruptSignal, join, machineMemory } from "../../../lib/core/host/mod.ts";
import { bytesFor, type Dtype, DTYPES, readArchitecture } from "../../../lib/core/model/mod.ts";
import { isWeights } from "../manifest.ts";
import { fetchHeld, findHeld, isDownloaded, listModels, variables } from "./site.ts";
import { storageLeft } from "./storage.ts";

export interface Choice {
  source: string;
  dtype: Dtype;
  /** In bytes. `download` is 0 if the files are already here, and null if the hub gives no size. */
  download: number | null;
  memory: number;
  /** Such as "Qwen/Qwen3-0.6B, 8-bit: 1.5 GB to download, 1.1 GB of memory". */
  label: string;
}

/** Plain data, so that a worker can send it to its page. All of it is text, not HTML. */
export interface Offer {
  /** The model that was asked for. */
  source: string;
  /** Sentences to show above the choices. */
  notes: string[];
  /** The choices that fit this device's memory. The one that was asked for comes first, if it fits. */
  choices: Choice[];
}

const SINGLE_FILE = "model.safetensors";
const INDEX = `${SINGLE_FILE}.index.json`;
const SMALLER = "smollm2";
/** Memory is estimated for a conversation of this many tokens. */
const TYPICAL_TOKENS = 512;
const WASM_BYTES = 2 ** 32;

const formatBytes = (bytes: number) =>
  bytes < 1e9 ? `${Math.ceil(bytes / 1e6)} MB` : `${(bytes / 1e9).toFixed(1)} GB`;

/** Whether all of a model's weights are beside its config.json. */
function hasWeightsIn(folder: string): boolean {
  const has = (name: string) => exists(join(folder, name));
  if (has(SINGLE_FILE) || !has(INDEX)) return has(SINGLE_FILE);
  return Object.values<string>(JSON.parse(readText(join(folder, INDEX))).weight_map ?? {}).every(has);
}

async function bytesToDownload(source: string, origin: ModelFiles): Promise<number | null> {
  const model = await findHeld(source);
  const held = Object.entries(model?.files ?? {}).filter(([path]) => isWeights(path));
  if (held.length) {
    return held.reduce((sum, [path, file]) => sum + (isDownloaded(path, file) ? 0 : file.bytes), 0);
  }
  if (hasWeightsIn(dirname((await origin.get("config.json")).name))) return 0;
  if (origin.revision === null || variables.HF_HUB_OFFLINE) {
    throw new Error(`${model ? `This site's copy of ${model.name}` : source} has no weights.`);
  }
  const { source: id, revision } = origin;
  const hub = { id, endpoint: hubEndpoint(), fetch: fetch.bind(globalThis), signal: interruptSignal() };
  const { size } = await head(hub, `${id}/resolve/${revision}/${SINGLE_FILE}`);
  const index = size ? undefined : await origin.json(INDEX);
  return size ?? Object(index?.metadata).total_size ?? null;
}

/** Reads config.json, and no weights. */
async function choicesFor(given: string, options: LoadOptions = {}): Promise<Choice[]> {
  const source = await fetchHeld(given, { weights: false });
  const origin = await openFiles(source, options);
  const held = await findHeld(source);
  if (held && origin.revision === null && !Object.keys(held.files).some(isWeights)) {
    throw new Error(`This site's copy of ${held.name} has no weights.`);
  }
  await origin.get("config.json");
  const architecture = readArchitecture((await origin.json("config.json"))!, `${origin.source}/config.json`);
  const download = await bytesToDownload(source, origin);
  const name = held?.name ?? origin.source;
  let transfer = download === null ? "a download of unknown size" : `${formatBytes(download)} to download`;
  if (download === 0) transfer = "already downloaded";
  return DTYPES.map((dtype) => {
    const memory = bytesFor(architecture, { device: "wasm", dtype }, 1, TYPICAL_TOKENS);
    const label = `${name}, ${dtype === "fp32" ? "exact" : "8-bit"}: ${transfer}, ${
      formatBytes(memory)
    } of memory`;
    return { source, dtype, download, memory, label };
  });
}

export interface OfferOptions {
  /** Whether another, smaller model may be offered. */
  smaller?: boolean;
  dtype?: Dtype;
  revision?: string;
}

export async function makeOffer(
  given: string,
  { smaller = true, dtype = "fp32", revision }: OfferOptions,
): Promise<Offer> {
  const source = (await findHeld(given))?.source ?? given;
  let failure: Error | undefined;
  const all: Choice[] = await choicesFor(source, { revision }).catch((error) => {
    if (error.name === "AbortError") throw error;
    failure = error;
    return [];
  });
  const isListed = (await listModels()).some((model) => model.source === SMALLER);
  if (smaller && isListed && ![SMALLER, PINNED[SMALLER].id].includes(source)) {
    // If the smaller model is unavailable, it is not offered.
    const [other] = await choicesFor(SMALLER).catch(() => []);
    if (other && other.memory < (all[0]?.memory ?? Infinity)) all.push(other);
  }
  if (all.length === 0) throw failure;
  if (all[0].source === source) {
    all.unshift(...all.splice(all.findIndex((choice) => choice.dtype === dtype), 1));
  }

  const room = Math.min(WASM_BYTES, machineMemory());
  const choices = all.filter(({ memory }) => memory <= room);
  const notes = all.filter(({ memory }) => memory > room)
    .map(({ label }) => `Too large for the ${formatBytes(room)} of memory that this browser has: ${label}.`);
  if (failure) notes.push(`The model that was asked for cannot run. ${failure.message}`);
  if (choices.length === 0) throw new RangeError(`${notes.join(" ")} Choose a smaller model.`);
  const left = await storageLeft();
  const fitsStorage = choices.every(({ download }) => (download ?? 0) <= left);
  notes.push(
    fitsStorage
      ? "A download is kept in this browser for next time."
      : `This browser has only ${
        formatBytes(left)
      } of storage left. A larger download may fail, and is not kept.`,
  );
  if (choices.some(({ dtype }) => dtype === "q8")) {
    notes.push("With 8-bit weights, a reply may differ from the exact one.");
  }
  return { source, notes, choices };
}
