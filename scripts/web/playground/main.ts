/// <reference lib="dom" />
/** The front page. */
const worker = new Worker(new URL("worker.js", import.meta.url), { type: "module" });
worker.onmessage = ({ data: names }: MessageEvent<string[]>) => {
  const items = names.map((name) => Object.assign(document.createElement("li"), { textContent: name }));
  document.querySelector("#models")!.replaceChildren(...items);
};
