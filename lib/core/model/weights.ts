/** Chooses the weights to run, and downloads them: safetensors if our own graph can run them, else an ONNX export. */
import type { ModelFile } from "../hub/file.ts";
import type { ModelFiles } from "../hub/open.ts";
import { DEVICES } from "../host/onnxruntime.ts";
import { checkValue, isRecord, oneOf } from "../host/options.ts";
import { readArchitecture } from "./config.ts";
import type { Decoder } from "./decoder.ts";
import { openExportDecoder } from "./exported/decoder.ts";
import { continuesText, fetchExport, howToExport, type OnnxDtype } from "./exported/files.ts";
import { openGraphDecoder } from "./graph-decoder.ts";
import { checkModelFits, type Device, type Dtype, DTYPES } from "./memory.ts";
import { Checkpoint } from "./safetensors.ts";

const WHOLE = "model.safetensors";
const INDEX = "model.safetensors.index.json";

type Files = Record<string, ModelFile>;

export interface Weights {
  config: Record<string, unknown>;
  device: Device;
  /** Every file that the model needs, by its name. */
  files: Files;
  open(threads: number): Promise<Decoder>;
}

/** With `onlyFetch`, the model need not fit in memory. */
export async function fetchWeights(
  origin: ModelFiles,
  { device, dtype, onlyFetch }: { device?: Device; dtype: OnnxDtype; onlyFetch?: boolean },
): Promise<Weights> {
  const { source } = origin;
  await origin.get("config.json"); // If the file is missing, this throws an error with the remedy.
  const config = (await origin.json("config.json"))!;

  /** `refusal` says why our own graph cannot run this model. */
  async function useExport(refusal: Error): Promise<Weights> {
    const refuse = (remedy: string) => Object.assign(refusal, { message: `${refusal.message} ${remedy}` });
    if (!continuesText(config)) throw refusal;
    if (!DEVICES.includes("cpu")) throw refuse("Outside a browser, an ONNX export of it can be run too.");
    const exported = await fetchExport(origin, dtype).catch((error) => {
      throw error.cause?.kind === "refused" ? refuse(error.message) : error;
    });
    if (!exported) throw refuse(await howToExport(origin, dtype));
    const files = { ...await fetchConfigs(origin), ...exported.files };
    const chosen = device ?? "cpu";
    const open = (threads: number) => openExportDecoder(exported, config, source, chosen, threads);
    return { config, device: chosen, files, open };
  }

  const placement = { device: device ?? "wasm", dtype: dtype as Dtype };
  let architecture: ReturnType<typeof readArchitecture>;
  try {
    architecture = readArchitecture(config, `${source}/config.json`);
    checkValue(`For the safetensors of ${source}, dtype`, dtype, oneOf(...DTYPES));
    if (!onlyFetch) checkModelFits(architecture, placement, source);
  } catch (refusal) {
    // A model that is too large for the chosen device would be too large as an ONNX export too.
    if (refusal instanceof RangeError && (device || !DEVICES.includes("cpu"))) throw refusal;
    return await useExport(refusal as Error);
  }
  const configs = await fetchConfigs(origin);
  const stored = await fetchSafetensors(origin);
  if (!stored) return await useExport(await whyNoSafetensors(origin));
  const shards = Object.keys(stored).filter((name) => name !== INDEX).map((name) => stored[name]);
  return {
    config,
    device: placement.device,
    files: { ...configs, ...stored },
    open: (threads) => openGraphDecoder(architecture, new Checkpoint(shards, source), placement, threads),
  };
}

async function fetchConfigs(origin: ModelFiles): Promise<Files> {
  const files: Files = {};
  for (const name of ["config.json", "generation_config.json"]) {
    const file = await origin.find(name);
    if (file) files[name] = file;
  }
  return files;
}

async function fetchSafetensors(origin: ModelFiles): Promise<Files | undefined> {
  const whole = await origin.find(WHOLE);
  if (whole) return { [WHOLE]: whole };
  const index = await origin.json(INDEX);
  if (!index) return undefined;
  checkValue(`${origin.source}/${INDEX}: weight_map`, index.weight_map, {
    accepts: isRecord,
    remedy: "a file name for each tensor",
  });
  const shards = [...new Set(Object.values(index.weight_map as Record<string, string>))];
  for (const shard of shards) {
    checkValue(`${origin.source}/${INDEX}: a file in weight_map`, shard, {
      accepts: (name) => typeof name === "string" && /^[^/\\]+\.safetensors$/.test(name),
      remedy: "the name of a .safetensors file beside the index",
    });
  }
  const files: Files = {};
  for (const name of [INDEX, ...shards]) files[name] = await origin.get(name);
  return files;
}

async function whyNoSafetensors(origin: ModelFiles): Promise<Error> {
  try {
    // Offline, the file may exist but not be cached. `get` throws an error that says so.
    for (const name of [WHOLE, INDEX]) if (!origin.lacks(name)) await origin.get(name);
  } catch (error) {
    return error as Error;
  }
  return new Error(
    `${origin.source} has no ${WHOLE} and no ${INDEX}. Weights in other formats (.bin, .gguf, an adapter) ` +
      "cannot be read: save the whole model with Python's save_pretrained.",
  );
}
