/**
 * Keeps the address up to date, so that the address is the link. That takes a moment, so a page that is being left also
 * writes a draft to the tab's storage, and a reload loses nothing.
 */
import { byId, notify } from "./dom.ts";
import { fromFragment, toFragment } from "./link.ts";
import { withKnownModels } from "./models.ts";
import { FIELDS, type State, state, update, watch } from "./state.ts";

const PAUSE_MS = 300;
let timer: ReturnType<typeof setTimeout> | undefined;
/** The JSON of the state that the address holds. */
let linked = JSON.stringify(state);

async function save(): Promise<void> {
  const saved = { ...state };
  history.replaceState(null, "", await toFragment(saved));
  linked = JSON.stringify(saved);
}

const DRAFT = `tokenwalk playground ${location.pathname}`;

function saveDraft(event: Event): void {
  try {
    sessionStorage.setItem(DRAFT, JSON.stringify({ hash: location.hash, state }));
  } catch {
    // The storage is full or forbidden. If the address is behind too, the browser asks before it leaves.
    if (linked !== JSON.stringify(state)) event.preventDefault();
  }
}

/** The draft, unless the user has come by another link since it was written. */
function takeDraft(): State | undefined {
  try {
    const draft = JSON.parse(sessionStorage.getItem(DRAFT)!);
    sessionStorage.removeItem(DRAFT);
    const [arrival] = performance.getEntriesByType("navigation") as PerformanceNavigationTiming[];
    return draft && (draft.hash === location.hash || arrival?.type === "reload") ? draft.state : undefined;
  } catch {
    return undefined;
  }
}

async function openLink(): Promise<void> {
  clearTimeout(timer);
  if (location.hash.length <= 1) return;
  try {
    const opened = await fromFragment(location.hash);
    // What the notice said was about the state before, or about a damaged link.
    byId("notice").replaceChildren();
    update(withKnownModels(opened));
    linked = JSON.stringify(state);
  } catch (error) {
    notify(error as Error);
  }
}

async function copyLink(): Promise<void> {
  await save();
  // Over plain HTTP there is no clipboard.
  const isCopied = await navigator.clipboard?.writeText(location.href).then(() => true, () => false);
  const where = isCopied ? "The link is copied." : "Copy the link from the address bar.";
  notify(`${where} It holds all that you typed, but no file that you dropped.`);
}

export async function startSharing(): Promise<void> {
  const draft = takeDraft();
  if (draft) {
    update(withKnownModels(draft));
    await save().catch(notify);
  } else await openLink();
  addEventListener("hashchange", openLink);
  // Safari on a phone sends only the second of these, and only the first can hold the page back.
  for (const type of ["beforeunload", "pagehide"]) addEventListener(type, saveDraft);
  byId("share").onclick = () => copyLink().catch(notify);
  let { model } = state;
  watch(FIELDS, () => {
    // Choosing the default model does not count as an edit, so a first visit's address has no fragment.
    const isDefault = !model && state.model;
    model = state.model;
    if (isDefault) return void (linked = JSON.stringify({ ...JSON.parse(linked), model }));
    clearTimeout(timer);
    timer = setTimeout(() => save().catch(notify), PAUSE_MS);
  });
}
