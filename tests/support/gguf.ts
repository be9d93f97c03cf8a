import { smollm2Gguf as write } from "../../scripts/dev/bench/gguf.ts";
import { PYTHON } from "./inputs.ts";

/** The path of SmolLM2 as a GGUF, "F16" or "Q8_0", with its tokenizer and template. For tests with `needsPython`. */
export const smollm2Gguf = (type = "Q8_0") => write(PYTHON, type);
