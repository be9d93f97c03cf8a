/** The models to pick from: the site's, those named by their hub ID, and those that were dropped. */
import { PINNED, VOCABULARY_FILES } from "../../../lib/core/hub/mod.ts";
import { live } from "./connection.ts";
import { byId, notify } from "./dom.ts";
import type { ModelSource } from "./jobs/tokenizers.ts";
import { type State, state, update, watch } from "./state.ts";

const DROPPED = "/dropped/";

const models = new Map<string, ModelSource>();

/** A model that is not in the list came from a link. It is not downloaded until the user clicks. */
export function modelOf(source: string): ModelSource {
  return models.get(source) ?? { source, name: source, mayDownload: false };
}

/** A model has one entry in the list, whether it is named by its alias, by its hub ID or by the site's copy of it. */
function listedSource(source: string): string {
  const name = (Object.entries(PINNED).find(([alias]) => alias === source)?.[1].id ?? source).toLowerCase();
  return [...models.values()].find((model) => model.name.toLowerCase() === name)?.source ?? source;
}

export function allowDownload(source: string): void {
  models.set(source, { ...modelOf(source), mayDownload: true });
}

export function withKnownModels(linked: State): State {
  const isLost = (source: string) => source.startsWith(DROPPED) && !models.has(source);
  const { model, other_model } = linked;
  if (isLost(model) || isLost(other_model)) {
    notify(
      "This was made with dropped tokenizer files, which a link cannot hold. Drop them again: until then, another model is used.",
    );
  }
  return {
    ...linked,
    model: isLost(model) ? "" : model,
    other_model: isLost(other_model) ? "" : other_model,
  };
}

const pickerOf = (field: string) => document.querySelector<HTMLSelectElement>(`select[name=${field}]`)!;

function drawPickers(): void {
  const [model, other_model] = [state.model, state.other_model].map(listedSource);
  if (model !== state.model || other_model !== state.other_model) return update({ model, other_model });
  const sources = [...new Set([...models.keys(), state.model, state.other_model])].filter(Boolean);
  const options = () => sources.map((source) => new Option(modelOf(source).name, source));
  pickerOf("model").replaceChildren(...options());
  pickerOf("other_model").replaceChildren(new Option("the same model", ""), ...options());
  for (const field of ["model", "other_model"] as const) pickerOf(field).value = state[field];
}

/** The model in use stays until the new one has loaded. */
async function addModel(model: ModelSource): Promise<void> {
  notify(`Loading ${model.name}…`);
  await live.call("openModel", model);
  byId("notice").replaceChildren();
  models.set(model.source, model);
  update({ model: model.source });
}

/** With `mayJoin`, files that have no vocabulary, such as a config, are added to the current model's files. */
export function addDroppedModel(dropped: File[], mayJoin: boolean): Promise<void> {
  const isWhole = dropped.some(({ name }) => VOCABULARY_FILES.includes(name));
  const files = [...isWhole || !mayJoin ? [] : modelOf(state.model).files ?? [], ...dropped];
  const count = [...models.values()].filter((model) => model.files).length;
  const source = DROPPED + Math.random().toString(36).slice(2);
  return addModel({ source, name: `Dropped files ${count + 1}`, files, mayDownload: false });
}

export async function chooseDefault(): Promise<void> {
  const [found, fallback] = await live.call("findDefault", [...models.values()]);
  const model = listedSource(found);
  allowDownload(model);
  if (fallback) notify(`${modelOf(model).name} stands in for ${fallback.wanted}: ${fallback.reason}`);
  if (!state.model) update({ model });
}

export async function startModels(): Promise<void> {
  const dialog = byId<HTMLDialogElement>("model-dialog");
  byId("add-model").onclick = () => dialog.showModal();
  byId("hub-form").onsubmit = (event) => {
    event.preventDefault();
    dialog.close();
    const source = byId<HTMLInputElement>("hub-id").value.trim().replace(
      /^https:\/\/huggingface\.co\/([^/]+\/[^/?#]+).*/,
      "$1",
    );
    addModel({ ...modelOf(listedSource(source)), mayDownload: true }).catch(notify);
  };
  for (const picker of ["model", "other_model"].map(pickerOf)) {
    picker.addEventListener("input", () => picker.value && allowDownload(picker.value));
  }
  watch(["model", "other_model"], drawPickers);
  // The first model needs no consent, because the page also loads it when there is no link.
  for (const [i, { name, source, held }] of (await live.call("listModels")).entries()) {
    if (!models.has(listedSource(source))) models.set(source, { name, source, mayDownload: held || i === 0 });
  }
  drawPickers();
}
