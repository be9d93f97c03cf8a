/** Which rows `--drop` leaves out. */
import { nearMiss, quote } from "../../core/host/options.ts";
import { type RuleName, RULES } from "./rules.ts";

const SEVERITIES = new Map([["errors", "error"], ["warnings", "warning"]]);

/** Each name is a rule's, or `errors` or `warnings` for all rules of that severity. Commas may part them. */
export function rulesToDrop(names: readonly string[] = []): Set<RuleName> {
  const all = Object.keys(RULES) as RuleName[];
  return new Set(
    names.flatMap((list) => list.split(",")).map((name) => name.trim()).flatMap((name) => {
      const isMeant = (rule: RuleName) =>
        RULES[rule].severity === SEVERITIES.get(name) && !("mended" in RULES[rule]);
      const rules = all.filter((rule) => rule === name || isMeant(rule));
      if (rules.length) return rules;
      const meant = nearMiss(name, [...SEVERITIES.keys(), ...all]);
      const remedy = meant
        ? `Did you mean ${meant}?`
        : "Use errors, or a rule's name from the audit's report.";
      throw new Error(`There is no rule ${quote(name)} to drop. ${remedy}`);
    }),
  );
}
