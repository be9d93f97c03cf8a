/** The `tokenwalk` command, which the tasks call too. */
import { relative } from "node:path";
import process from "node:process";
import { nearMiss, printable, quote } from "../lib/options.ts";
import { readPackage, ROOT } from "./paths.ts";

/** `main` resolves to the exit code. What it throws is printed as a message, with exit code 2. */
type Command = [summary: string, load: () => Promise<{ main(args: string[]): number | Promise<number> }>];

const COMMANDS: Record<string, Command> = {
  inspect: [
    "Show a conversation's tokens, with their sources and mask",
    () => import("./commands/inspect.ts"),
  ],
  diff: ["Show where two prompts part, and why", () => import("./commands/diff.ts")],
  fit: ["Drop a conversation's oldest turns until it fits a budget", () => import("./commands/fit.ts")],
  audit: [
    "Check every row of a fine-tuning set against the model's template",
    () => import("./commands/audit.ts"),
  ],
  verify: [
    "Replay the lessons, check their claims, and write results.json",
    () => import("./commands/verify.ts"),
  ],
  lab: ["Open the lessons in JupyterLab", () => import("./commands/lab.ts")],
  kernel: ["Register the kernel for your own Jupyter or VS Code", () => import("./commands/kernel.ts")],
  init: ["Make your own copy of the lessons", () => import("./commands/init.ts")],
  kit: ["Gather the models into a folder, for a class without network", () => import("./commands/kit.ts")],
  doctor: ["Check the runtime, the kernel, the cache and the memory", () => import("./commands/doctor.ts")],
};

const USAGE = `Usage: tokenwalk COMMAND [options]

${Object.entries(COMMANDS).map(([name, [summary]]) => `  ${name.padEnd(9)}${summary}`).join("\n")}

tokenwalk COMMAND --help lists a command's options.`;

async function run([name, ...args]: string[]): Promise<number> {
  if (name === "--version") console.log(readPackage().version);
  else if (name === undefined || ["--help", "-h", "help"].includes(name)) console.log(USAGE);
  else if (Object.hasOwn(COMMANDS, name)) return await (await COMMANDS[name][1]()).main(args);
  else {
    const meant = nearMiss(name, Object.keys(COMMANDS));
    throw new Error(
      `There is no command ${quote(name)}. ${meant ? `Did you mean ${meant}?` : `\n\n${USAGE}`}`,
    );
  }
  return 0;
}

// Task runners move to the project's root. Paths are meant from where the user stood: Deno and npm keep
// that folder in the first variable, and Bun in the second.
const calledFrom = process.env.INIT_CWD ?? process.env.npm_config_local_prefix;
if (calledFrom && relative(ROOT, process.cwd()) === "") process.chdir(calledFrom);

try {
  process.exitCode = await run(process.argv.slice(2));
} catch (error) {
  console.error(`tokenwalk: ${printable(error instanceof Error ? error.message : String(error))}`);
  process.exitCode = 2;
}
