// @ts-self-types="./tables.d.ts"
// The JSON files that lib/ needs, as a module, so that a browser's bundle holds them too.
// This file is JavaScript because the kernel's TypeScript 5.0 cannot parse `with`.
import claims from "./claims.json" with { type: "json" };
import chineseClaims from "./claims.zh.json" with { type: "json" };
import errors from "./expected/errors.json" with { type: "json" };
import qwen3 from "./expected/qwen3.json" with { type: "json" };
import smollm2 from "./expected/smollm2.json" with { type: "json" };
import models from "./models.json" with { type: "json" };
import tokenizerClasses from "./tokenizer-classes.json" with { type: "json" };

export const TABLES = {
  "claims.json": claims,
  "claims.zh.json": chineseClaims,
  "expected/errors.json": errors,
  "expected/qwen3.json": qwen3,
  "expected/smollm2.json": smollm2,
  "models.json": models,
  "tokenizer-classes.json": tokenizerClasses,
};
