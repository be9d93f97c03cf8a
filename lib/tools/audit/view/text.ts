/** An audit's report in a terminal. */
import type { EvidenceToken } from "../finding.ts";
import type { AuditReport } from "../report.ts";
import { runsOf } from "../../../view/chips.ts";
import { type Paint, plain, wrap } from "../../../view/terminal.ts";
import { oneLine, shorten, visible } from "../../../view/text.ts";
import { trainerWords } from "./trainer.ts";
import { baseName, counted, findingsOf, LOOKS, MEANINGS, overview, placeOf, verdict } from "./words.ts";

/** Tokens between bars, with those that the finding is about in ⟦ ⟧. */
export function evidenceText(evidence: EvidenceToken[], paint: Paint = plain): string {
  return runsOf(evidence.filter(({ text }) => text), (a, b) => a.marked === b.marked).map((run) => {
    const tokens = run.map(({ text }) => shorten(visible(text), 32)).join("│");
    return run[0].marked ? paint("bold", `⟦${tokens}⟧`) : paint("dim", tokens);
  }).join("");
}

/** A note, or a fault of the template, counts once, however many rows it is true of. */
function totals({ summary }: AuditReport): string {
  const counts = Object.keys(LOOKS).flatMap((severity) => {
    const rules = summary.filter((rule) => rule.severity === severity);
    const total = rules.reduce(
      (sum, { rows, of_template }) => sum + (severity === "note" || of_template ? 1 : rows),
      0,
    );
    return total ? [counted(total, severity)] : [];
  });
  return `${counts.join(", ")}.`;
}

const MOST_NUMBERS = 12;

/** `listsAll` tells the reader where to find the rows that are not shown. */
export function auditText(
  report: AuditReport,
  paint: Paint = plain,
  width = 110,
  listsAll = "the report's summary lists them all",
): string {
  const indented = (text: string, indent: string) =>
    wrap(oneLine(text), width - indent.length).map((line) => indent + line);
  const rules = report.summary.map(({ rule, severity, rows, remedy, where }) => {
    const shown = findingsOf(report, rule).slice(0, 3);
    const { sign, colour } = LOOKS[severity];
    const others = where.length === 1
      ? where[0].rows.filter((row) => !shown.some((finding) => finding.row === row))
      : [];
    const next = others.slice(0, MOST_NUMBERS);
    const more = rows - new Set(shown.map(({ file, row }) => `${row} ${file}`)).size;
    const numbers = next.length ? `: ${next.join(", ")}` : "";
    const rest = more > next.length ? `${numbers && ", …"} (${listsAll})` : "";
    return [
      `${paint(colour, `${sign} ${severity}`)} ${paint("bold", rule)}: ${counted(rows, "row")}`,
      ...shown.flatMap((finding) => [
        ...indented(`${placeOf(finding, report)}: ${finding.message}`, "  "),
        ...finding.evidence.length ? [`    ${evidenceText(finding.evidence, paint)}`] : [],
      ]),
      ...more > 0 ? indented(`and ${counted(more, "more row")}${numbers}${rest}`, "  ") : [],
      ...indented(`→ ${remedy}`, "  "),
    ].join("\n");
  });
  const title = indented(`${baseName(report.file)}: ${verdict(report)}`, "").map((line) =>
    paint("bold", line)
  );
  const head = [...title, ...overview(report), ...rules.length ? indented(MEANINGS, "") : []].join("\n");
  const advice = report.trainer ? [trainerWords(report.trainer)] : [];
  const training = advice.map(({ title, defaults, setups }) =>
    [
      paint("bold", title),
      ...defaults ? indented(defaults, "  ") : [],
      ...setups.flatMap(({ lead, code, caveats }) => [
        ...indented(lead, "  "),
        `    ${code}`,
        ...caveats.flatMap((caveat) => indented(`- ${caveat}`, "    ")),
      ]),
    ].join("\n")
  );
  return [head, ...rules, ...training, ...rules.length ? [paint("bold", totals(report))] : []].join("\n\n");
}
