// Written by `deno task entries` from lib/serving/mod.ts. Do not edit.
import { build } from "../build.js";

build();

export const {
  compareTokens,
  compareWithServer,
  openServer,
  readTokens,
} = await import(new URL("../../dist/lib/serving/mod.js", import.meta.url).href);
