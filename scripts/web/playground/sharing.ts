/** Keeps the address up to date, so that a reload loses nothing and the address is the link. */
import { byId, notify } from "./dom.ts";
import { fromFragment, toFragment } from "./link.ts";
import { withKnownModels } from "./models.ts";
import { FIELDS, state, update, watch } from "./state.ts";

const PAUSE_MS = 300;
let timer: ReturnType<typeof setTimeout> | undefined;

async function save(): Promise<void> {
  history.replaceState(null, "", await toFragment(state));
}

async function openLink(): Promise<void> {
  clearTimeout(timer);
  if (location.hash.length <= 1) return;
  await fromFragment(location.hash).then((linked) => update(withKnownModels(linked))).catch(notify);
}

async function copyLink(): Promise<void> {
  await save();
  // Over plain HTTP there is no clipboard.
  const isCopied = await navigator.clipboard?.writeText(location.href).then(() => true, () => false);
  const where = isCopied ? "The link is copied." : "Copy the link from the address bar.";
  notify(`${where} It holds all that you typed, but no file that you dropped.`);
}

export async function startSharing(): Promise<void> {
  await openLink();
  addEventListener("hashchange", openLink);
  byId("share").onclick = () => copyLink().catch(notify);
  let { model } = state;
  watch(FIELDS, () => {
    // Choosing the default model does not count as an edit, so a first visit's address has no fragment.
    const isDefault = !model && state.model;
    model = state.model;
    if (isDefault) return;
    clearTimeout(timer);
    timer = setTimeout(() => save().catch(notify), PAUSE_MS);
  });
}
