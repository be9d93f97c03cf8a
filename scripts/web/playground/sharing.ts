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
/** The fragment that the page last read or wrote. Any other in the address is a link that is yet to be opened. */
let knownHash: string | undefined;
const isLinkWaiting = () => location.hash !== knownHash;
/** Counts the saves and the opened links. Each of them makes an unfinished save out of date. */
let version = 0;

/** Writes the state to the address, and returns its fragment. */
async function save(): Promise<string> {
  const saved = { ...state };
  const savedVersion = ++version;
  const fragment = await toFragment(saved);
  if (savedVersion === version && !isLinkWaiting()) {
    history.replaceState(null, "", fragment);
    knownHash = fragment;
    linked = JSON.stringify(saved);
  }
  return fragment;
}

interface Draft {
  state: State;
  hash: string;
  /** The page was left before it had opened the link in `hash`, so `state` is older than that link. */
  isLinkWaiting: boolean;
}

const DRAFT = `tokenwalk playground ${location.pathname}`;

function saveDraft(event: Event): void {
  const draft: Draft = { state, hash: location.hash, isLinkWaiting: isLinkWaiting() };
  try {
    // If this draft does not fit, an earlier one must not be taken for it.
    sessionStorage.removeItem(DRAFT);
    sessionStorage.setItem(DRAFT, JSON.stringify(draft));
  } catch {
    // The storage is full or forbidden. If the address is behind too, the browser asks before it leaves.
    if (linked !== JSON.stringify(state)) event.preventDefault();
  }
}

/**
 * The draft, unless the user has come by another link since it was written. A reload may have started before the last
 * save, so its address can differ from the draft's.
 */
function takeDraft(): Draft | undefined {
  try {
    const draft: Draft | null = JSON.parse(sessionStorage.getItem(DRAFT)!);
    sessionStorage.removeItem(DRAFT);
    const [arrival] = performance.getEntriesByType("navigation") as PerformanceNavigationTiming[];
    return draft && (draft.hash === location.hash || arrival?.type === "reload") ? draft : undefined;
  } catch {
    return undefined;
  }
}

async function openLink(): Promise<void> {
  clearTimeout(timer);
  const { hash } = location;
  const opened = hash ? await fromFragment(hash).catch((error: Error) => error) : undefined;
  // The user has followed another link meanwhile.
  if (hash !== location.hash) return;
  knownHash = hash;
  version++;
  if (opened instanceof Error) notify(opened);
  else if (opened) {
    // What the notice said was about the state before, or about a damaged link.
    byId("notice").replaceChildren();
    update(withKnownModels(opened));
    linked = JSON.stringify(state);
  }
}

async function copyLink(): Promise<void> {
  const link = new URL(await save(), location.href).href;
  // Over plain HTTP there is no clipboard.
  const isCopied = await navigator.clipboard?.writeText(link).then(() => true, () => false);
  const where = isCopied ? "The link is copied." : "Copy the link from the address bar.";
  notify(`${where} It holds all that you typed, but no file that you dropped.`);
}

export async function startSharing(): Promise<void> {
  addEventListener("hashchange", () => openLink().catch(notify));
  // Safari on a phone sends only the second of these, and only the first can hold the page back.
  for (const type of ["beforeunload", "pagehide"]) addEventListener(type, saveDraft);
  const draft = takeDraft();
  if (draft) update(withKnownModels(draft.state));
  if (draft && !draft.isLinkWaiting) knownHash = location.hash;
  await (isLinkWaiting() ? openLink() : save()).catch(notify);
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
