/** Turns a cell's messages into notebook outputs, and takes out what lessons report to `verify`. */
import { homedir, tmpdir } from "node:os";
import { dirname, isAbsolute, resolve } from "node:path";
import type { Bundle, Message } from "../kernel/wire.ts";
import { ROOT } from "../paths.ts";
import type { Output } from "./notebook.ts";

/** What a cell reported under each of the private MIME types, in order. */
export type Reports = Record<"claims" | "run" | "exercise", Record<string, unknown>[]>;

const PRIVATE = /^application\/vnd\.tokenwalk\.(claims|run|exercise)\+json$/;

export function collectOutputs(messages: Message[]): { outputs: Output[]; reports: Reports } {
  const outputs: Output[] = [];
  const reports: Reports = { claims: [], run: [], exercise: [] };
  for (const { header: { msg_type: output_type }, content } of messages) {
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
  const escaped = resolve(path).replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
  return new RegExp(`(?<![\\w.-])${escaped}(?![\\w-])`, "g");
}

/** Replaces this machine's folders, so that what is stored or published is the same everywhere. */
export function withoutPaths(outputs: Output[], model: { source: string; id: string }): Output[] {
  const names = [[model.source, model.id], [ROOT, "."], [tmpdir(), "$TMPDIR"], [homedir(), "~"]]
    .filter(([path]) => isAbsolute(path) && dirname(path) !== path);
  function scrub(text: string): string {
    for (const [path, name] of names) text = text.replace(wholePath(path), () => name);
    return text;
  }
  const isEncoded = (text: string) => text.includes(";base64,");
  return JSON.parse(JSON.stringify(outputs), (key, value) => {
    if (typeof value !== "string" || key.startsWith("image/")) return value;
    return value.split(/(;base64,[\w+/=]*)/).map((part) => isEncoded(part) ? part : scrub(part)).join("");
  });
}
