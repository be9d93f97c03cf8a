// Written by `deno task entries` from lib/lesson/mod.ts. Do not edit.
import { build } from "../build.js";

build();

export const {
  attempt,
  difference,
  exercise,
  openLesson,
  same,
  say,
  trials,
} = await import(new URL("../../dist/lib/lesson/mod.js", import.meta.url).href);
