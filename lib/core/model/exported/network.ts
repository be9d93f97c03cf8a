/**
 * An ONNX export as a model of transformers.js. We start the session and hand it over, so that package's loader
 * never runs: it makes requests despite `revision` and `local_files_only`.
 */
import { loadNative, loadWeb, pathFromRoot } from "../../host/onnxruntime.ts";
import { loadTransformers, type StockTensor } from "../../host/packages.ts";
import { BEYOND_WASM, type Device } from "../memory.ts";
import { NATIVE_THREADS } from "../native.ts";
import { type Export, relocated } from "./files.ts";

export type Tensors = Record<string, StockTensor>;

export interface Network {
  inputs: string[];
  integers(values: number[], dims: number[]): StockTensor;
  /** The cache of one row before it has read anything. An export without a cache has no entries. */
  emptyPast(): Tensors;
  /** Gives the logits, and the cache for the next call. */
  forward(inputs: Tensors, past: Tensors): Promise<{ logits: StockTensor; past: Tensors }>;
  release(): Promise<void>;
}

/** The inputs that we or transformers.js can supply, besides the cache. */
const KNOWN = ["input_ids", "attention_mask", "position_ids", "num_logits_to_keep"];
const isPast = (name: string) => name.startsWith("past_");

/** The value of one of the graph's named dimensions, for the empty cache of one row. */
function emptySize(name: string, config: Record<string, unknown>): number {
  const heads = Number(config.num_attention_heads ?? config.n_head);
  if (/batch.*heads/.test(name)) return heads;
  if (/batch/.test(name)) return 1;
  if (/kv_cache_dim|head_(dim|size)/.test(name)) {
    return Number(config.head_dim ?? Number(config.hidden_size) / heads);
  }
  return 0;
}

export async function openNetwork(
  exported: Export,
  config: Record<string, unknown>,
  device: Device,
  threads: number,
): Promise<Network> {
  const { name } = exported.graph;
  const start = device === "cpu" ? startNative : startWeb;
  const session = await start(exported, threads).catch((cause) => {
    const remedy = `Download or export it again${device === "wasm" ? `, or ${BEYOND_WASM}` : ""}.`;
    throw new Error(`onnxruntime cannot load ${name} (${cause.message ?? cause}). ${remedy}`, { cause });
  });
  const strange = session.inputNames.find((input) => !KNOWN.includes(input) && !isPast(input));
  if (strange || !session.outputNames.includes("logits")) {
    await session.release();
    const problem = strange ? `needs the input ${strange}` : "gives no logits";
    throw new Error(
      `${name} ${problem}, so it cannot continue a text. Export the model with --task text-generation-with-past.`,
    );
  }

  const { LlamaForCausalLM, PretrainedConfig, DynamicCache, Tensor } = await loadTransformers();
  const quiet = {
    inputNames: session.inputNames,
    inputMetadata: session.inputMetadata,
    // If it saw the failure, transformers.js would print every input, the whole cache included.
    run: (feeds: never) =>
      session.run(feeds, { logSeverityLevel: 4 }).catch(({ message }) => ({ failure: message })),
  };
  // The architecture is all in the graph. This class has only the `forward` that every text decoder shares.
  const model = new LlamaForCausalLM(new PretrainedConfig({}), { model: quiet }, {});

  return {
    inputs: [...session.inputNames],
    integers: (values, dims) => new Tensor("int64", BigInt64Array.from(values, BigInt), dims),
    emptyPast() {
      const past: Tensors = {};
      for (const input of session.inputMetadata) {
        if (!input.isTensor || !isPast(input.name)) continue;
        const dims = input.shape.map((size) => typeof size === "number" ? size : emptySize(size, config));
        const Zeros = input.type === "float16" ? Uint16Array : Float32Array;
        past[input.name] = new Tensor(input.type, new Zeros(dims.reduce((a, b) => a * b, 1)), dims);
      }
      return past;
    },
    async forward(inputs, past) {
      const outputs = await model.forward({ ...inputs, past_key_values: new DynamicCache(past) });
      if (outputs.failure) throw new Error(String(outputs.failure).trim());
      const present = (name: string) => {
        // transformers.js recognises only onnxruntime-node's tensors.
        const { type, data, dims } = outputs[name.replace(/^past(_key_values)?/, "present")];
        return new Tensor(type, data, dims);
      };
      return {
        logits: outputs.logits,
        past: Object.fromEntries(Object.keys(past).map((name) => [name, present(name)])),
      };
    },
    release: () => session.release(),
  };
}

async function startWeb({ graph, data }: Export, threads: number) {
  const { InferenceSession } = await loadWeb(threads);
  const externalData = Object.entries(data).map(([path, file]) => ({ path, data: file.bytes() }));
  return InferenceSession.create(graph.bytes(), { externalData, logSeverityLevel: 4 });
}

async function startNative({ graph, data }: Export, threads: number) {
  const { InferenceSession } = await loadNative();
  const options = { intraOpNumThreads: threads, logSeverityLevel: 4 as const };
  if (Object.keys(data).length === 0) {
    return InferenceSession.create(graph.path!, { ...options, extra: { session: NATIVE_THREADS } });
  }
  const bytes = await relocated(graph, (name) => pathFromRoot(data[name].path!).location);
  const { root } = pathFromRoot(Object.values(data)[0].path!);
  const session = { ...NATIVE_THREADS, model_external_initializers_file_folder_path: root };
  return InferenceSession.create(bytes, { ...options, extra: { session } });
}
