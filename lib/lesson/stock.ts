/** The stock JavaScript packages, for a lesson to compare with. */
import { Template } from "@huggingface/jinja";
import { readText } from "../core/hub/text.ts";
import { loadStockTokenizer, type StockTokenizer } from "../core/host/packages.ts";
import type { Tokenizer } from "../core/tokenizer/tokenizer.ts";

export interface Stock {
  /** From @huggingface/jinja. */
  Template: new (source: string) => { render(variables: Record<string, unknown>): string };
  /** transformers.js's tokenizer, made from the same files as ours. A browser has none. */
  tokenizer?: StockTokenizer;
}

export async function loadStock({ files }: Tokenizer): Promise<Stock> {
  const PreTrainedTokenizer = await loadStockTokenizer();
  if (!PreTrainedTokenizer || !files["tokenizer.json"]) return { Template };
  const json = (name: string) => files[name] ? JSON.parse(readText(files[name])) : {};
  return {
    Template,
    tokenizer: new PreTrainedTokenizer(json("tokenizer.json"), json("tokenizer_config.json")),
  };
}
