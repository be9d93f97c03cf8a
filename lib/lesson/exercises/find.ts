/** Finds an exercise's checker in the files of a folder `exercises`, and runs the file that has it. */
import { absolutePath, dataPath, join, listFolder } from "../../core/host/disk.ts";
import { quote } from "../../core/host/options.ts";
import { readText } from "../../core/hub/text.ts";
import { probabilities } from "../../core/model/sampling.ts";
import { convertIdsToTokens, convertTokensToIds, tokenize } from "../../core/tokenizer/lookup.ts";
import { trace } from "../../explain/trace.ts";
import { applyChatTemplate } from "../../steps/apply.ts";
import { decode, decodeStream } from "../../steps/decode.ts";
import { encode } from "../../steps/encode.ts";
import { mask } from "../../steps/mask.ts";
import { pad } from "../../steps/pad.ts";
import { parseResponse } from "../../steps/parse.ts";
import { render } from "../../steps/render.ts";
import { truncate } from "../../steps/truncate.ts";
import { attempt } from "../attempt.ts";
import { say } from "../wording.ts";
import { difference, type Exercise, exercise, same, trials } from "./checks.ts";

/** What a file of checkers may import. */
const MODULES: Record<string, object> = {
  "tokenwalk": {
    applyChatTemplate,
    attempt,
    convertIdsToTokens,
    convertTokensToIds,
    decode,
    decodeStream,
    encode,
    mask,
    pad,
    parseResponse,
    probabilities,
    render,
    tokenize,
    trace,
    truncate,
  },
  "tokenwalk/lesson": { attempt, difference, exercise, same, say, trials },
};

const IMPORT = /^import\s*\{([^}]*)\}\s*from\s*["']([^"']+)["'];?/gm;

/**
 * Runs a module of checkers. The runtime's own `import` cannot do it: a learner's folder has no `node_modules` in
 * which to find "tokenwalk", and a browser cannot import from the kernel's disk.
 */
export function loadCheckers(path: string): Record<string, Exercise> {
  function importNames(_: string, list: string, specifier: string): string {
    for (
      const name of list.match(/\w+/g)?.filter((word, i, words) => ![word, words[i - 1]].includes("as")) ?? []
    ) {
      if (Object.hasOwn(MODULES[specifier] ?? {}, name)) continue;
      const offered = Object.entries(MODULES).map(([from, names]) =>
        `${Object.keys(names).join(", ")} from "${from}"`
      );
      throw new Error(
        `${path} cannot import ${name} from ${quote(specifier)}. Use ${offered.join("; or ")}.`,
      );
    }
    return `const {${list.replace(/\bas\b/g, ":")}} = modules[${JSON.stringify(specifier)}];`;
  }
  const body = readText(path).replace(IMPORT, importNames).replace(/^export default\b/m, "return");
  try {
    return new Function("modules", `"use strict"; ${body}`)(MODULES) ?? {};
  } catch (cause) {
    throw new Error(
      `${path} cannot be run (${cause}). Write plain JavaScript, with named imports and one \`export default\`.`,
      { cause },
    );
  }
}

/** The folders to search, in order. A translation lies one folder below its checkers. */
export function checkerFolders(): string[] {
  return ["exercises", "../exercises", dataPath("../notebooks/exercises")].map(absolutePath);
}

/** The files are read at each call, so that an author sees an edit at once. */
export function findChecker(id: string, folders: string[]): Exercise {
  const paths = folders.flatMap((folder) =>
    listFolder(folder).filter((name) => /^[^.].*\.js$/.test(name)).map((name) => join(folder, name))
  );
  // A file that does not mention the exercise is not run.
  for (const path of paths.filter((path) => readText(path).includes(id))) {
    const checkers = loadCheckers(path);
    if (Object.hasOwn(checkers, id)) return checkers[id];
  }
  throw new Error(
    `There is no exercise ${quote(id)}. Restore the cell's last line, or add its checker to a .js file in ${
      folders[0]
    }.`,
  );
}
