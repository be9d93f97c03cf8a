/** `tokenwalk check --server`: where a live server differs from the template, why, and what to do. */
import type { RenderOptions } from "../../../lib/core/format/mod.ts";
import { checkServer, type Server, type ServerCheck } from "../../../lib/tools/compare/mod.ts";
import type { Tokenizer } from "../../../lib/core/tokenizer/mod.ts";
import { columns, oneLine, shorten } from "../../../lib/view/text.ts";
import { describeDifference } from "./foreign.ts";
import { paint, print, printJson } from "./streams.ts";

function tableRows({ request, result, differences, reason }: ServerCheck): string[][] {
  const reasons = reason
    ? [reason.replace(/^http\S+ /, "")]
    : differences.filter(({ severity }) => severity !== "note").map(({ why }) => why);
  const [first = "", ...others] = reasons.map((why) => shorten(oneLine(why), 110));
  return [[request, result, first], ...others.map((why) => ["", "", why])];
}

export async function printServerCheck(
  tokenizer: Tokenizer,
  server: Server,
  options: RenderOptions,
  json: boolean,
): Promise<number> {
  const checks = await checkServer(tokenizer, server, options);
  const findings = checks.flatMap(({ differences }) => differences)
    .filter(({ cause }, i, all) => all.findIndex((one) => one.cause === cause) === i);
  const count = (wanted: string) => checks.filter(({ result }) => result === wanted).length;
  const { kind, url, caveat } = server;
  if (json) {
    await printJson({
      format: 1,
      model: tokenizer.name_or_path,
      server: { kind, url, caveat },
      checks,
      findings,
    });
  } else {
    const verdict = `Of ${checks.length} requests to ${url} (${kind}): ${count("same")} the same, ` +
      `${count("differs")} different, ${count("refused")} refused by it, ${
        count("skipped")
      } by our template.`;
    const table = columns([["Request", "Result", "Why"], ...checks.flatMap(tableRows)]);
    await print(
      [table, ...findings.map(describeDifference), caveat, paint("bold", verdict)].filter(Boolean).join(
        "\n\n",
      ),
    );
  }
  return count("differs") + count("refused") ? 1 : 0;
}
