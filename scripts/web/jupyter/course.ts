/** Lets a notebook that is stored in the browser follow the site's version of it, which it would otherwise hide. */
import { besideName, decideUpdate, fingerprint } from "../copies.ts";
import { recall, remember } from "../page/choices.ts";
import type { Contents } from "./jupyterlab.ts";

/** Undefined for a learner's own notebook, and when the site cannot be reached. */
async function fetchLesson(url: URL): Promise<object | undefined> {
  const lesson = await fetch(url, { cache: "no-cache" }).then((response) => response.json()).catch(() => {});
  return Array.isArray(lesson?.cells) ? lesson : undefined;
}

/** Call it before the notebook is opened. Gives the path of the new version, if that was put beside an edited copy. */
export async function followCourse(
  contents: Pick<Contents, "get" | "save">,
  site: URL,
  path: string,
): Promise<string | undefined> {
  const url = new URL(`jupyter/files/${path.split("/").map(encodeURIComponent).join("/")}`, site);
  const lesson = await fetchLesson(url);
  if (!lesson) return undefined;
  const course = fingerprint(lesson);
  const received = await recall<string>(url.href);
  const read = async (path: string) =>
    fingerprint((await contents.get(path, { content: true, format: "json" })).content as object);
  const write = (path: string) => contents.save(path, { type: "notebook", format: "json", content: lesson });

  /** Writes to the first name that is free, or that holds an earlier new version which nobody has edited. */
  async function putBeside(): Promise<string> {
    for (let count = 1;; count++) {
      const beside = besideName(path, count);
      const isTaken = await contents.get(beside, { content: false }).then(() => true, () => false);
      if (isTaken && ![course, received ?? course].includes(await read(beside).catch(() => ""))) continue;
      await write(beside);
      return beside;
    }
  }

  const decision = decideUpdate({ copy: await read(path), course, received });
  if (decision === "replace") await write(path);
  const beside = decision === "put-beside" ? await putBeside() : undefined;
  await remember(url.href, course);
  return beside;
}
