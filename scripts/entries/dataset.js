// Written by `deno task entries` from lib/tools/dataset.ts. Do not edit.
import { build } from "../build.js";

build();

export const {
  audit,
  fix,
} = await import(new URL("../../dist/lib/tools/dataset.js", import.meta.url).href);
