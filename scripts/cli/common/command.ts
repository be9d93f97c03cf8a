/** What a command declares about its arguments, and the help and the errors that follow from that. */
import process from "node:process";
import { parseArgs } from "node:util";
import { nearMiss, printable, quote } from "../../../lib/core/host/mod.ts";
import { print } from "./streams.ts";

export interface Flag {
  /** What stands for its value in the help, such as FILE. A flag without one is a switch. */
  value?: string;
  help: string;
  multiple?: true;
  default?: string;
}

export interface Syntax {
  /** As the help shows them: `DIR` must be given, `[FILE]` may be, and `[NOTEBOOK…]` may be repeated. */
  operands: readonly string[];
  about: string;
  flags: Readonly<Record<string, Flag>>;
  /** What 0 and 1 mean. 2 always means that the command could not do its work. */
  exit?: string;
}

type ValueOf<F> = F extends { multiple: true } ? string[] | undefined
  : F extends { default: string } ? string
  : F extends { value: string } ? string | undefined
  : boolean;

/** What `main` is given for the flags that a syntax declares. */
export type Flags<S extends Syntax> = { [Name in keyof S["flags"]]: ValueOf<S["flags"][Name]> };

/** A command's module. `main` resolves to the exit code. */
export interface Command {
  SYNTAX: Syntax;
  main(flags: Record<string, unknown>, operands: string[]): number | Promise<number>;
}

const HELP_WIDTH = 100;

/** Breaks a text at spaces, and indents each line after the first. */
function wrap(text: string, indent = 0): string {
  const line = new RegExp(`\\S.{0,${HELP_WIDTH - indent - 1}}(?= |$)`, "g");
  return text.replace(/\s+/g, " ").match(line)!.join(`\n${" ".repeat(indent)}`);
}

function describeFlag(name: string, flag: Flag): string {
  const column = 22;
  const repeats = flag.multiple ? ". May be repeated" : "";
  const byDefault = flag.default ? ` (default: ${flag.default})` : "";
  return `  --${name} ${flag.value ?? ""} `.padEnd(column) + wrap(flag.help + byDefault + repeats, column);
}

function describe(name: string, { operands, about, flags, exit = "0" }: Syntax): string {
  const lines = Object.entries(flags).map(([name, flag]) => describeFlag(name, flag));
  const usage = ["Usage:", name, ...lines.length ? ["[options]"] : [], ...operands].join(" ");
  const paragraphs = [
    usage,
    wrap(about),
    lines.join("\n"),
    wrap(`Exit code: ${exit}, or 2 if the command could not do its work.`),
  ];
  return paragraphs.filter(Boolean).join("\n\n");
}

interface GivenFlag {
  name: string;
  rawName: string;
  value?: string;
  inlineValue?: boolean;
}

function checkFlag({ name, rawName, value, inlineValue }: GivenFlag, { flags }: Syntax): void {
  if (!Object.hasOwn(flags, name)) {
    const meant = nearMiss(name, [...Object.keys(flags), "help"]);
    const remedy = meant ? `Did you mean --${meant}?` : "--help lists those that there are.";
    throw new Error(`There is no option ${quote(rawName)}. ${remedy}`);
  }
  const wanted = flags[name].value;
  if (!wanted && value !== undefined) throw new Error(`${rawName} takes no value. Give it by itself.`);
  if (wanted && value === undefined) throw new Error(`${rawName} needs a value: ${rawName} ${wanted}.`);
  if (wanted && !inlineValue && /^-./.test(value!)) {
    throw new Error(
      `${rawName} needs a value, and ${quote(value)} looks like an option. ` +
        `Give ${rawName} ${wanted}, or ${rawName}=${value} if that is the value.`,
    );
  }
}

function checkOperands(name: string, given: string[], { operands }: Syntax): void {
  const usage = [name, ...operands].join(" ");
  const missing = operands.filter((operand) => !operand.startsWith("["))[given.length];
  if (missing) throw new Error(`${missing} is missing. Use \`${usage}\`.`);
  if (given.length > operands.length && !operands.at(-1)?.includes("…")) {
    throw new Error(`${quote(given[operands.length])} is one argument too many. Use \`${usage}\`.`);
  }
}

/** Runs a command, or prints its help. `name` is what a user types to start it. */
export async function runCommand(name: string, { SYNTAX, main }: Command, args: string[]): Promise<number> {
  const declared = Object.entries(SYNTAX.flags).map(([name, flag]) => {
    const option = flag.value ? { ...flag, type: "string" } : { type: "boolean", default: false };
    return [name, option];
  });
  const options = { ...Object.fromEntries(declared), help: { type: "boolean", short: "h" } };
  // Strict parsing would find the same mistakes, but in each runtime's own words, and with no remedy.
  const { values, positionals, tokens } = parseArgs({ args, options, strict: false, tokens: true });
  if (values.help) {
    await print(describe(name, SYNTAX));
    return 0;
  }
  for (const token of tokens) {
    if (token.kind === "option") checkFlag(token, SYNTAX);
  }
  checkOperands(name, positionals, SYNTAX);
  return await main(values, positionals);
}

/** Sets the exit code of the process. What `run` throws is printed as a message, with exit code 2. */
export async function exitWith(program: string, run: () => Promise<number>): Promise<void> {
  try {
    process.exitCode = await run();
  } catch (error) {
    console.error(`${program}: ${printable(error instanceof Error ? error.message : String(error))}`);
    process.exitCode = 2;
  }
}
