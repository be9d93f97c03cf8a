/** A reply, token by token, with the other candidates for each token. */
import { percent } from "../../../../lib/view/generation.ts";
import { TINT } from "../../../../lib/view/view.ts";
import type { Choice, Offer } from "../../page/models.ts";
import { Connection } from "../connection.ts";
import { button, byId, element, errorNote, note, showProgress } from "../dom.ts";
import type { NewToken } from "../jobs/generation.ts";
import { allowDownload, modelOf } from "../models.ts";
import { PROMPT_FIELDS, state, update, watch } from "../state.ts";
import { Strip } from "../strip.ts";

const HINT = "The model runs here, in your browser, and you see each token's candidates. " +
  "You are asked before its weights are downloaded.";

const worker = new Connection();
const strip = new Strip(byId("reply"));
const status = byId("generation-status");

/** The model whose weights the worker holds. */
let loaded: Choice | undefined;
/** A new list for each reply, so that a token that arrives after a restart can be discarded. */
let tokens: NewToken[] = [];
/** How many tokens the reply is to have before it pauses. */
let wanted = 0;
let isRunning = false;

function drawCandidates(index: number): void {
  const token = tokens[index];
  if (!token) return byId("candidates").replaceChildren();
  const rows = token.candidates.map(({ id, name, probability }) => {
    const bar = element("div", "share");
    bar.style.width = `${probability * 100}%`;
    const cells = [id === token.id ? "▶" : "", name, String(id), percent(probability), bar];
    return element("tr", id === token.id ? "chosen" : "", ...cells.map((cell) => element("td", "", cell)));
  });
  const weights = loaded?.dtype === "q8" ? " with 8-bit weights" : "";
  const heading = `The candidates for token ${index + 1}, which took ${Math.round(token.ms)} ms${weights}`;
  byId("candidates").replaceChildren(element("h3", "", heading), element("table", "", ...rows));
}

function drawReply(): void {
  const chips = tokens.map(({ text, special, probability }) => {
    return {
      text: text || "…",
      special,
      tokens: [[percent(probability)]],
      tint: TINT.green,
    };
  });
  byId("reply").hidden = !tokens.length;
  strip.draw(chips, false);
  strip.highlight([], tokens.length - 1);
  drawCandidates(tokens.length - 1);
  const { parsed, stop } = tokens.at(-1) ?? {};
  byId("parsed").replaceChildren();
  if (!parsed) return;
  byId("parsed").append(
    element(
      "h3",
      "",
      stop === "eos_token" ? "The model stopped. Its message:" : "The reply reached its limit. So far:",
    ),
    element("pre", "", parsed.message),
    ...parsed.problems.map((problem) => note("warning", "Warning:", problem)),
  );
}

function drawUnused(fields: string[]): void {
  const text = `the body's ${fields.join(", ")}. This page samples with Temperature and Seed above.`;
  byId("unused").replaceChildren(...fields.length ? [note("warning", "Not used:", text)] : []);
}

function drawButtons(): void {
  byId("run").textContent = isRunning && wanted === Infinity ? "Pause" : "Generate";
  byId<HTMLButtonElement>("restart").disabled = !tokens.length;
}

function restart(): void {
  [tokens, wanted] = [[], 0];
  if (!isRunning) status.replaceChildren(element("p", "empty", HINT));
  drawUnused([]);
  drawReply();
  drawButtons();
}

function drawOffer({ notes, choices }: Offer, count: number): void {
  function accept(choice: Choice): void {
    allowDownload(choice.source);
    update({ model: choice.source });
    byId("run").focus();
    generate(count, choice);
  }
  const buttons = choices.map((choice) => button(choice.label, () => accept(choice)));
  const heading = element("h3", "", "To generate, the model's weights are needed");
  status.replaceChildren(
    element("div", "view offer", heading, ...buttons, element("p", "quiet", notes.join(" "))),
  );
}

/** Whether the weights are loaded. If not, asks the user, even for stored files, since they have two dtypes. */
async function haveWeights(choice?: Choice): Promise<boolean> {
  if (worker.isStarted && loaded?.source === state.model) return true;
  if (modelOf(state.model).files) {
    throw new Error("Dropped files give only a tokenizer. Pick another model to generate.");
  }
  // WebAssembly's memory is freed only when its worker ends.
  if (loaded) worker.end();
  loaded = undefined;
  worker.onProgress!("Loading the model…");
  if (!choice) {
    drawOffer(await worker.call("makeOffer", state.model, {}), wanted);
    return false;
  }
  await worker.call("loadWeights", choice);
  loaded = choice;
  return true;
}

async function generate(count: number, choice?: Choice): Promise<void> {
  if (tokens.at(-1)?.stop) restart();
  wanted = tokens.length + count;
  if (isRunning) return drawButtons();
  isRunning = true;
  drawButtons();
  try {
    while (tokens.length < wanted && !tokens.at(-1)?.stop) {
      if (!await haveWeights(choice)) return;
      choice = undefined;
      const reply = tokens;
      if (loaded?.source !== state.model) continue;
      if (!reply.length) {
        worker.onProgress!("Reading the prompt…");
        const unused = await worker.call("beginReply", modelOf(state.model), { ...state });
        if (reply === tokens) drawUnused(unused);
      }
      reply.push(await worker.call("nextToken"));
      status.replaceChildren();
      drawReply();
    }
    status.replaceChildren();
  } catch (error) {
    restart();
    status.replaceChildren(errorNote(error as Error));
  } finally {
    isRunning = false;
    drawButtons();
  }
}

export function startGeneration(): void {
  worker.onProgress = (text, fraction) => showProgress(status, text, fraction, () => worker.end());
  strip.onSelect = drawCandidates;
  byId("run").onclick = () => generate(isRunning && wanted === Infinity ? 0 : Infinity);
  byId("step").onclick = () => generate(1);
  byId("restart").onclick = restart;
  watch([...PROMPT_FIELDS, "temperature", "seed"], restart);
  restart();
}
