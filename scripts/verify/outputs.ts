/** Turns a cell's messages into notebook outputs, and separates what lessons report to `verify`. */
import { homedir, tmpdir } from "node:os";
import { dirname, isAbsolute, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { escapeRegex } from "../../lib/core/host/mod.ts";
import { cacheFolder } from "../../lib/core/hub/mod.ts";
import { isInside, realPath } from "../files.ts";
import type { Bundle, Message } from "../kernel/wire.ts";
import { ROOT } from "../paths.ts";
import type { Output } from "./notebook.ts";

/** What a cell reported under each of the private MIME types, in order. */
export type Reports = Record<"claims" | "run" | "exercise", Record<string, unknown>[]>;

const PRIVATE = /^application\/vnd\.tokenwalk\.(claims|run|exercise)\+json$/;

/** Gives each display the content of its last update. */
function withUpdates(messages: Message[]): Message[] {
  const idOf = ({ content }: Message): string | undefined => Object(content.transient).display_id;
  const latest = new Map(messages.map((message) => [idOf(message), message.content]));
  return messages.map((message) =>
    idOf(message) ? { ...message, content: latest.get(idOf(message))! } : message
  );
}

export function collectOutputs(messages: Message[]): { outputs: Output[]; reports: Reports } {
  const outputs: Output[] = [];
  const reports: Reports = { claims: [], run: [], exercise: [] };
  for (const { header: { msg_type: output_type }, content } of withUpdates(messages)) {
    const last = outputs.at(-1);
    if (output_type === "stream" && last?.output_type === "stream" && last.name === content.name) {
      last.text += content.text;
    } else if (output_type === "stream" || output_type === "error") {
      outputs.push({ output_type, ...content } as Output);
    } else if (output_type === "display_data" || output_type === "execute_result") {
      const data: Bundle = {};
      for (const [type, value] of Object.entries(content.data as Bundle)) {
        const kind = PRIVATE.exec(type)?.[1] as keyof Reports | undefined;
        if (kind) reports[kind].push(...[value].flat().map(Object));
        else data[type] = value;
      }
      const count = output_type === "execute_result" && { execution_count: null };
      if (Object.keys(data).length) outputs.push({ output_type, data, metadata: {}, ...count } as Output);
    }
  }
  return { outputs, reports };
}

export function plainText(outputs: Output[]): string {
  return outputs.map((output) => {
    if (output.output_type === "stream") return output.text;
    const text = output.output_type === "error" ? output.traceback.join("\n") : output.data["text/plain"];
    return text === undefined ? "" : `${text}\n`;
  }).join("");
}

/** Only a whole path counts: `/var/tmp` and `/tmpfs` are not `/tmp`. */
function wholePath(path: string): RegExp {
  const escaped = escapeRegex(path);
  return new RegExp(`(?<![\\w.-])${escaped}(?![\\w-])`, "g");
}

/** This machine's folders, each with the name that replaces it. A folder comes before those that contain it. */
function localFolders(model?: { source: string; id: string }, folders: string[] = []): string[][] {
  const general = [[ROOT, "."], [tmpdir(), "$TMPDIR"], [homedir(), "~"]];
  const names = [...model ? [[model.source, model.id]] : [], ...general];
  if (!isInside(homedir(), cacheFolder())) names.push([cacheFolder(), "$HF_HUB_CACHE"]);
  names.push(...folders.filter((folder) => !isInside(ROOT, folder)).map((folder) => [folder, "."]));
  return names.filter(([path]) => isAbsolute(path) && dirname(path) !== path)
    // A stack trace shows a path as a URL, and with links followed.
    .flatMap(([path, name]) =>
      [resolve(path), realPath(path), pathToFileURL(resolve(path)).pathname].map((form) => [form, name])
    )
    .sort(([a], [b]) => b.length - a.length);
}

/**
 * A copy of JSON data without this machine's folders, so that what is stored or published is the same everywhere.
 * `folders` are those of the notebooks.
 */
export function withoutPaths<T>(data: T, model?: { source: string; id: string }, folders?: string[]): T {
  const names = localFolders(model, folders);
  function scrub(text: string): string {
    for (const [path, name] of names) text = text.replace(wholePath(path), () => name);
    return text;
  }
  const isEncoded = (text: string) => text.includes(";base64,");
  return JSON.parse(JSON.stringify(data), (key, value) => {
    if (typeof value !== "string" || key.startsWith("image/")) return value;
    return value.split(/(;base64,[\w+/=]*)/).map((part) => isEncoded(part) ? part : scrub(part)).join("");
  });
}
