#!/usr/bin/env node
import { build } from "./build.js";

build();
await import(new URL("../dist/scripts/tokenwalk.js", import.meta.url).href);
