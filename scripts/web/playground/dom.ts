/// <reference lib="dom" />
/// <reference lib="dom.iterable" />
/** The page's own elements. A string given to these is always text. Only the library's views are set as HTML. */

export const byId = <T extends HTMLElement = HTMLElement>(id: string): T => document.getElementById(id) as T;

type Content = Node | string;

export function element<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  className: string,
  ...content: Content[]
): HTMLElementTagNameMap[Tag] {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...content);
  return made;
}

export function button(label: string, onclick: () => void): HTMLButtonElement {
  return Object.assign(element("button", "", label), { onclick });
}

/** A coloured note. Its heading names the tone, so that colour is not the only signal. */
export function note(tone: string, heading: string, ...content: Content[]): HTMLElement {
  return element("p", `note ${tone}`, element("b", "", heading && `${heading} `), ...content);
}

export function errorNote({ message }: Error, ...actions: Content[]): HTMLElement {
  return note("error", "✗", message, ...actions);
}

/** Shows work under way. The note is kept from call to call, so that its button can be pressed. */
export function showProgress(place: HTMLElement, text: string, fraction?: number, stop?: () => void): void {
  if (!place.querySelector("progress")) {
    const actions = stop ? [button("Stop", stop)] : [];
    place.replaceChildren(note("", "", element("span", ""), element("progress", ""), ...actions));
  }
  place.querySelector("span")!.textContent = text;
  if (fraction === undefined) place.querySelector("progress")!.removeAttribute("value");
  else place.querySelector("progress")!.value = fraction;
}

/** A line at the top of the page, about something other than the prompt. */
export function notify(news: string | Error, ...actions: HTMLElement[]): void {
  const close = button("Close", () => byId("notice").replaceChildren());
  byId("notice").replaceChildren(
    typeof news === "string" ? note("", "", news, ...actions, close) : errorNote(news, ...actions, close),
  );
}

/** Scrolls one box to a place on the screen. `scrollIntoView` would move the whole page on a phone. */
export function reveal(box: HTMLElement, { top, bottom }: { top: number; bottom: number }): void {
  const frame = box.getBoundingClientRect();
  if (top < frame.top || bottom > frame.bottom) box.scrollTop += top - frame.top - frame.height / 3;
}
