/** `tokenwalk check`: finds the mistakes in a template, and lists what it supports. */
import { checkTemplate, type TemplateFinding } from "../../lib/tools/check/mod.ts";
import { type Feature, probeTemplate } from "../../lib/explain/features.ts";
import { openServer } from "../../lib/tools/compare/mod.ts";
import { getChatTemplate } from "../../lib/steps/render.ts";
import { columns, oneLine, shorten } from "../../lib/view/text.ts";
import { printServerCheck } from "./common/check-server.ts";
import type { Flags, Syntax } from "./common/command.ts";
import { COMMON_FLAGS, openTokenizer, renderOptions } from "./common/flags.ts";
import { COLOURS, SERVER_FLAGS, serverOptions } from "./common/foreign.ts";
import { bypassProxyFor } from "./common/proxy.ts";
import { paint, print, printJson } from "./common/streams.ts";

const { sanitize: _, ...FLAGS } = COMMON_FLAGS;

export const SYNTAX = {
  operands: [],
  about:
    `Tries the model's chat template, or the one in --template, on small conversations. It lists what is wrong
    with it, each with its line and a remedy, and then what it supports. No data is needed.
    With --server, it sends a set of requests there instead, and says where the server differs from the template.`,
  flags: { ...FLAGS, ...SERVER_FLAGS },
  exit: "0 if no finding is an error, 1 if one is (with --server: if a request differs or is refused)",
} as const satisfies Syntax;

function describe({ rule, severity, line, message, remedy }: TemplateFinding, lines: string[]): string {
  return [
    `${paint(COLOURS[severity], severity)} ${paint("bold", rule)}: ${oneLine(message)}`,
    paint("dim", `  line ${line}: ${shorten(oneLine(lines[line - 1]?.trim() ?? ""), 100)}`),
    `  ${oneLine(remedy)}`,
  ].join("\n");
}

function verdict(findings: TemplateFinding[]): string {
  const counts = Object.keys(COLOURS).flatMap((severity) => {
    const { length } = findings.filter((finding) => finding.severity === severity);
    return length ? `${length} ${severity}${length > 1 ? "s" : ""}` : [];
  });
  return counts.length ? `${counts.join(", ")}.` : "No findings.";
}

const featureRow = (
  { feature, supported, detail }: Feature,
): string[] => [feature, supported ? "yes" : "no", shorten(oneLine(detail), 60)];

export async function main(flags: Flags<typeof SYNTAX>): Promise<number> {
  const options = renderOptions(flags);
  const forServer = serverOptions(flags);
  bypassProxyFor(flags.server);
  const tokenizer = await openTokenizer(flags);
  if (flags.server !== undefined) {
    return printServerCheck(tokenizer, await openServer(flags.server, forServer), options, flags.json);
  }
  const findings = checkTemplate(tokenizer, options);
  const features = findings[0]?.rule === "template-error" ? [] : probeTemplate(tokenizer, options);

  if (flags.json) await printJson({ format: 1, model: tokenizer.name_or_path, findings, features });
  else {
    const lines = getChatTemplate(tokenizer, options).split("\n");
    const table = features.length
      ? [columns([["Feature", "Supported", "Detail"], ...features.map(featureRow)])]
      : [];
    const described = findings.map((finding) => describe(finding, lines));
    await print([...described, ...table, paint("bold", verdict(findings))].join("\n\n"));
  }
  return findings.some(({ severity }) => severity === "error") ? 1 : 0;
}
