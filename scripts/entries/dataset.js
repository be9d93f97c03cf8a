// Written by `deno task entries` from lib/dataset/mod.ts. Do not edit.
import { build } from "../build.js";

build();

export const {
  audit,
} = await import(new URL("../../dist/lib/dataset/mod.js", import.meta.url).href);
