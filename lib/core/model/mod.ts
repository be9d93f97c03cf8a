/** Runs a model's weights. The programs in scripts/ import from here. */
export { readArchitecture } from "./config.ts";
export { defaultDtype, fetchModel } from "./load.ts";
export { bytesFor, type Dtype, DTYPES, weightBytes } from "./memory.ts";
export { logTotal } from "./sampling.ts";
