/** An example or a dataset's row replaces several editors at once, while Undo takes back only one. */
import { button, byId, notify } from "./dom.ts";
import { messagesTab, type State, state, update } from "./state.ts";

/** Shows `next`, with a notice whose button restores every field that it replaced. */
export function replaceInput(next: Partial<State>, news: string): void {
  const before = Object.fromEntries(Object.entries(state).filter(([field]) => field in next));
  function restore(): void {
    update(before);
    byId("notice").replaceChildren();
  }
  update({ ...next, ...messagesTab() });
  notify(news, button("Bring back what was there", restore));
}
