/**
 * Which tokens of a GGUF are control tokens, and which end generation. llama.cpp does not trust the header alone: it
 * also knows tokens by their spelling, whatever type the file gives them.
 */
import type { Metadata } from "./header.ts";

/** The values of `tokenizer.ggml.token_type`. */
const [NORMAL, UNKNOWN, CONTROL, USER_DEFINED] = [1, 2, 3, 4];

const list = (spellings: string) => spellings.split(" ");

/** These all end generation. */
const STOPS = list(
  "<|eot_id|> <|eom_id|> <|im_end|> <|end|> <|return|> <|call|> <|flush|> <|calls|> <|endoftext|> <|end_of_text|> " +
    "<end_of_turn> <end_of_utterance> </s> <eos> <turn|> <|tool_response> <EOT> _<EOT> [EOT] [EOS] " +
    "<｜end▁of▁sentence｜>",
);

/** The roles of fill-in-the-middle (FIM). If the header names no token for one, one of these spellings takes it. */
const FIM: { keys: string[]; spellings: string[]; stops?: boolean }[] = [
  {
    keys: ["fim_pre", "prefix"],
    spellings: list(
      "<|fim_prefix|> <fim-prefix> <fim_prefix> <｜fim▁begin｜> <PRE> ▁<PRE> <|code_prefix|> <|prefix|>",
    ),
  },
  {
    keys: ["fim_suf", "suffix"],
    spellings: list(
      "<|fim_suffix|> <fim-suffix> <fim_suffix> <｜fim▁hole｜> <SUF> ▁<SUF> <|code_suffix|> <|suffix|>",
    ),
  },
  {
    keys: ["fim_mid", "middle"],
    spellings: list(
      "<|fim_middle|> <fim-middle> <fim_middle> <｜fim▁end｜> <MID> ▁<MID> <|code_middle|> <|middle|>",
    ),
  },
  { keys: ["fim_pad"], spellings: list("<|fim_pad|> <fim-pad> <fim_pad> <PAD> [PAD]"), stops: true },
  {
    keys: ["fim_rep"],
    spellings: list("<|fim_repo|> <|repo_name|> <fim-repo> <REPO> <reponame>"),
    stops: true,
  },
  { keys: ["fim_sep"], spellings: ["<|file_sep|>"], stops: true },
];

/** The markers of gpt-oss are found whole, but are never hidden. */
const ALWAYS_SHOWN = list("<|channel|> <|message|> <|start|> <|constrain|>");

export interface ControlTokens {
  /** The tokens that are found in a text before the model sees it, and whether each is special. */
  added: { id: number; content: string; special: boolean }[];
  stops: number[];
}

/** `idOf` gives the ID that the header states for a role, such as `eos`. */
export function controlTokens(
  metadata: Metadata,
  ids: Map<string, number>,
  idOf: (role: string) => number | undefined,
): ControlTokens {
  const types = [...metadata["tokenizer.ggml.token_type"] as number[] | undefined ?? []];
  const known = (found: (number | undefined)[]) => found.filter((id): id is number => id !== undefined);
  const idsOf = (spellings: string[]) => known(spellings.map((spelling) => ids.get(spelling)));
  const stops = new Set([...known(["eos", "eot", "eom"].map(idOf)), ...idsOf(STOPS)]);
  for (const id of idsOf(STOPS)) types[id] = CONTROL;
  for (const role of FIM) {
    const [stated] = known(role.keys.map(idOf));
    const [id] = known([stated, ...idsOf(role.spellings)]);
    if (id === undefined) continue;
    if (stated === undefined) types[id] = CONTROL;
    if (role.stops) stops.add(id);
  }
  for (const id of idsOf(ALWAYS_SHOWN)) types[id] = USER_DEFINED;

  function exempt(spelling: string, type: number): void {
    if (stops.delete(ids.get(spelling)!)) types[ids.get(spelling)!] = type;
  }
  // gpt-oss and Solar Open end each part of a reply with <|end|>, and the whole with another token.
  if (idsOf(["<|call|>", "<|calls|>"]).length && idsOf(["<|return|>", "<|flush|>"]).length) {
    exempt("<|end|>", USER_DEFINED);
  }
  // In Gemma 4, </s> is the HTML tag.
  if (ids.has("<|tool_response>")) exempt("</s>", NORMAL);

  const added = [...ids].filter(([, id]) => [UNKNOWN, CONTROL, USER_DEFINED].includes(types[id]))
    .map(([content, id]) => ({ id, content, special: types[id] !== USER_DEFINED }));
  return { added, stops: [...stops] };
}
