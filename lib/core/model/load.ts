/** Loads a model's weights into onnxruntime, once. */
import { type ModelFile, pathsOf } from "../hub/file.ts";
import { LOAD_RULES, type LoadOptions, type ModelFiles, openFiles } from "../hub/open.ts";
import { variable } from "../host/environment.ts";
import { DEVICES } from "../host/onnxruntime.ts";
import { processors } from "../host/threads.ts";
import { checkOptions, checkValue, oneOf, type Rule, THREAD_COUNT } from "../host/options.ts";
import type { Decoder } from "./decoder.ts";
import { type OnnxDtype, SUFFIXES } from "./exported/files.ts";
import { freeKeptCache } from "./kept-cache.ts";
import { type Device, type Dtype, DTYPES } from "./memory.ts";
import { GENERATION_KEYS } from "./settings.ts";
import { fetchWeights } from "./weights.ts";

export interface ModelOptions extends LoadOptions {
  /** `"wasm"` (onnxruntime-web, the default) or `"cpu"` (onnxruntime-node, the default for an ONNX export). */
  device?: Device;
  /**
   * `"fp32"`, or `"q8"`, which rounds the weights to 8 bits. Of an ONNX export, any that it is published in.
   * The default is `TOKENWALK_DTYPE`, else `"fp32"`.
   */
  dtype?: OnnxDtype;
  /** By default one for each processor, up to 4. */
  threads?: number;
}

/** A model in memory, as `loadModel` gives it. */
export interface Model {
  /** The hub ID, or the folder. */
  readonly name_or_path: string;
  /** The commit; `null` for a folder. */
  readonly revision: string | null;
  readonly device: Device;
  readonly dtype: OnnxDtype;
  /** config.json, as it stands in the file. */
  readonly config: Readonly<Record<string, unknown>>;
  /** The defaults of `generate`. */
  readonly generation_config: Readonly<Record<string, unknown>>;
  /** The local path of each file, by its name. */
  readonly files: Readonly<Record<string, string>>;
  /** Frees the model's memory for the next one. */
  dispose(): Promise<void>;
}

const MODEL_RULES: Record<string, Rule> = {
  ...LOAD_RULES,
  device: oneOf(...DEVICES),
  dtype: oneOf(...Object.keys(SUFFIXES)),
  threads: THREAD_COUNT,
};

const decoders = new WeakMap<Model, Decoder>();
/** The models in memory, by source, revision, device and dtype. `stamp` tells whether one is still what was asked for. */
const loaded = new Map<string, { model: Model; stamp: string }>();
/** Loads run one after another, so that two concurrent calls do not make two copies. */
let lastLoad: Promise<unknown> = Promise.resolve();

/**
 * Loads a model from a hub ID or a folder: Llama, Qwen2 and Qwen3 from their safetensors, and any other from
 * its ONNX export. Calling it again gives the same model; if the files or `threads` have changed, the earlier
 * one is released first.
 *
 * @example
 * ```ts
 * import assert from "node:assert/strict";
 * import { loadModel } from "tokenwalk";
 *
 * const model = await loadModel("smollm2");
 * assert.equal(model.config.num_hidden_layers, 30);
 * assert.equal(await loadModel("smollm2"), model);
 * await model.dispose();
 * ```
 */
export async function loadModel(source: string, options: ModelOptions = {}): Promise<Model> {
  checkOptions("loadModel", options, MODEL_RULES);
  const { device: _, dtype: __, threads: count, ...loadOptions } = options;
  const dtype = options.dtype ?? defaultDtype();
  // Memory bandwidth limits the speed, and a few threads already use all of it.
  const threads = count ?? Math.min(4, processors());
  const origin = await openFiles(source, loadOptions);
  const { config, device, files, open } = await fetchWeights(origin, { device: options.device, dtype });
  const generation_config = await origin.json("generation_config.json") ??
    Object.fromEntries(Object.entries(config).filter(([name]) => GENERATION_KEYS.includes(name)));

  async function reuseOrLoad(): Promise<Model> {
    const key = JSON.stringify([origin.source, origin.revision, device, dtype]);
    const stamps = Object.values(files).map((file) => [file.name, file.stamp()]);
    const stamp = JSON.stringify([threads, stamps]);
    const earlier = loaded.get(key);
    if (earlier?.stamp === stamp) return earlier.model;
    await earlier?.model.dispose();

    const decoder = await open(threads);
    const model: Model = {
      name_or_path: origin.source,
      revision: origin.revision,
      device,
      dtype,
      config,
      generation_config,
      files: pathsOf(files),
      dispose() {
        if (loaded.get(key)?.model === model) loaded.delete(key);
        freeKeptCache(decoder);
        return decoder.release();
      },
    };
    // Keeps the printed form to a few lines.
    for (const name of ["config", "files", "dispose"]) {
      Object.defineProperty(model, name, { enumerable: false });
    }
    decoders.set(model, decoder);
    loaded.set(key, { model, stamp });
    return model;
  }
  const turn = lastLoad.then(reuseOrLoad);
  lastLoad = turn.catch(() => {});
  return turn;
}

/** A command passes `--dtype` in an environment variable, so that it reaches every call of `loadModel` in a notebook. */
export function defaultDtype(): Dtype {
  const dtype = variable("TOKENWALK_DTYPE") ?? "fp32";
  checkValue("TOKENWALK_DTYPE", dtype, oneOf(...DTYPES));
  return dtype as Dtype;
}

/** Checks the config, then gets every file that `loadModel` needs. */
export async function fetchModel(origin: ModelFiles): Promise<Record<string, ModelFile>> {
  return (await fetchWeights(origin, { dtype: "fp32", onlyFetch: true })).files;
}

export function decoderOf(caller: string, model: Model): Decoder {
  checkValue(`${caller}: model`, model, {
    accepts: () => decoders.has(model),
    remedy: "what `await loadModel(…)` returns",
  });
  return decoders.get(model)!;
}
