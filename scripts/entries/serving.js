// Written by `deno task entries` from lib/tools/serving.ts. Do not edit.
import { build } from "../build.js";

build();

export const {
  compareTokens,
  compareWithServer,
  openServer,
  readTokens,
} = await import(new URL("../../dist/lib/tools/serving.js", import.meta.url).href);
