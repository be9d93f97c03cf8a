/** The `tokenwalk` command, which the tasks call too. */
import { relative } from "node:path";
import process from "node:process";
import { nearMiss, quote } from "../lib/core/host/mod.ts";
import { type Command, exitWith, runCommand } from "./cli/common/command.ts";
import { print } from "./cli/common/streams.ts";
import { readPackage, ROOT } from "./paths.ts";

interface Entry {
  group: string;
  summary: string;
  /** A command is loaded only when it runs, so that each starts quickly. */
  load(): Promise<Command>;
}

const PROMPTS = "Prompts and datasets";
const WORKSHOP = "The workshop";

const COMMANDS: Record<string, Entry> = {
  inspect: {
    group: PROMPTS,
    summary: "Show a conversation's tokens, with their sources and mask",
    load: () => import("./cli/inspect.ts"),
  },
  diff: {
    group: PROMPTS,
    summary: "Show where two prompts part, and why",
    load: () => import("./cli/diff.ts"),
  },
  fit: {
    group: PROMPTS,
    summary: "Drop a conversation's oldest turns until it fits a budget",
    load: () => import("./cli/fit.ts"),
  },
  check: {
    group: PROMPTS,
    summary: "Say whether a chat template is sound, and what it supports",
    load: () => import("./cli/check.ts"),
  },
  audit: {
    group: PROMPTS,
    summary: "Check every row of a fine-tuning set against the model's template",
    load: () => import("./cli/audit.ts"),
  },
  fix: {
    group: PROMPTS,
    summary: "Write a fine-tuning set again as plain conversations, without its bad rows",
    load: () => import("./cli/fix.ts"),
  },
  verify: {
    group: WORKSHOP,
    summary: "Replay the lessons, check their claims, and write results.json",
    load: () => import("./cli/verify.ts"),
  },
  lab: {
    group: WORKSHOP,
    summary: "Open the lessons in JupyterLab",
    load: () => import("./cli/lab.ts"),
  },
  kernel: {
    group: WORKSHOP,
    summary: "Register the kernel for your own Jupyter or VS Code",
    load: () => import("./cli/kernel.ts"),
  },
  init: {
    group: WORKSHOP,
    summary: "Make your own copy of the lessons",
    load: () => import("./cli/init.ts"),
  },
  kit: {
    group: WORKSHOP,
    summary: "Gather the models into a folder, for a class without network",
    load: () => import("./cli/kit.ts"),
  },
  site: {
    group: WORKSHOP,
    summary: "Write the workshop as a static site that runs in a browser, or serve it",
    load: () => import("./cli/site.ts"),
  },
  doctor: {
    group: WORKSHOP,
    summary: "Check the runtime, the kernel, the cache and the memory",
    load: () => import("./cli/doctor.ts"),
  },
};

function describeGroup(title: string): string {
  const members = Object.entries(COMMANDS).filter(([, { group }]) => group === title);
  return [`${title}:`, ...members.map(([name, { summary }]) => `  ${name.padEnd(9)}${summary}`)].join("\n");
}

const USAGE = `Usage: tokenwalk COMMAND [options]

${[PROMPTS, WORKSHOP].map(describeGroup).join("\n\n")}

tokenwalk COMMAND --help lists a command's options.`;

async function run([name = "help", ...args]: string[]): Promise<number> {
  if (Object.hasOwn(COMMANDS, name)) {
    return await runCommand(`tokenwalk ${name}`, await COMMANDS[name].load(), args);
  }
  if (name === "help" && Object.hasOwn(COMMANDS, args[0])) return await run([args[0], "--help"]);
  if (["help", "--help", "-h", "--version"].includes(name)) {
    await print(name === "--version" ? readPackage().version : USAGE);
    return 0;
  }
  const meant = nearMiss(name, Object.keys(COMMANDS));
  const remedy = meant ? ` Did you mean ${meant}?` : `\n\n${USAGE}`;
  throw new Error(`There is no command ${quote(name)}.${remedy}`);
}

// Task runners move to the project's root. Paths are meant from where the user stood: Deno and npm keep
// that folder in the first variable, and Bun in the second.
const calledFrom = process.env.INIT_CWD ?? process.env.npm_config_local_prefix;
if (calledFrom && relative(ROOT, process.cwd()) === "") process.chdir(calledFrom);

await exitWith("tokenwalk", () => run(process.argv.slice(2)));
