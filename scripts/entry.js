// What `import … from "tokenwalk"` loads in an installed package, on Deno and Node. `export *` would need dist/
// to exist before any code has run, so the names of lib/mod.ts are listed. A test keeps the two lists equal.
import { build } from "./build.js";

build();

export const {
  convertIdsToTokens,
  convertTokensToIds,
  decode,
  decodeStream,
  encode,
  generate,
  generateSteps,
  loadModel,
  loadTokenizer,
  probabilities,
  saveTokenizer,
  tokenLoss,
  tokenize,
} = await import(new URL("../dist/lib/mod.js", import.meta.url).href);
