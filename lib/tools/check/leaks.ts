/** Slips of the template's author: names that are never defined, and whitespace or escapes that leak into the prompt. */
import type { Origin, Prompt } from "../../core/format/prompt.ts";
import { isContent } from "../../core/format/prompt.ts";
import { overlapping } from "../../core/format/ranges.ts";
import { nearMiss, quote } from "../../core/host/options.ts";
import { describeTemplate } from "../../core/jinja/render.ts";
import { TOKEN_ROLES, type Tokenizer } from "../../core/tokenizer/tokenizer.ts";
import { CHAT_RULES } from "../../core/format/options.ts";
import { MARKER } from "../../core/format/markers.ts";
import { lineAt, lineOf, type TemplateDiagnostic, type Trial } from "./trial.ts";

const STANDARD_NAMES = ["messages", "tools", "documents", "add_generation_prompt", ...TOKEN_ROLES];
const PROBE = "PROBE-VALUE";

/** Whether the caller may leave a variable out: the template tests for it, or gives it a default. */
function isOptional(template: string, name: string): boolean {
  return new RegExp(
    `\\b${name}\\s*(is\\s|\\|\\s*(default|d)\\b|or\\s)|\\b(if|elif|and|or|not)[\\s(]+${name}\\b(?![.[])`,
  )
    .test(template);
}

export function checkNames(
  { template, twoTurns, toolRound, attempt, severity, format }: Trial,
): TemplateDiagnostic[] {
  const needed = format.probe.requirements.variables;
  const isGiven = (name: string) =>
    name === "messages" || Object.hasOwn(CHAT_RULES, name) || name in twoTurns.variables;
  const missing = describeTemplate(template).variables.filter((name) =>
    needed.includes(name) || !isGiven(name)
  );
  const assigned = Array.from(template.matchAll(/\b(?:set|for|macro)\s+(\w+)/g), ([, name]) => name);

  function isPrinted(name: string): boolean {
    const prompts = [twoTurns, toolRound].flatMap((prompt) => prompt ?? []);
    return prompts.some(({ messages, variables }) => {
      const options = { tools: variables.tools as object[], add_generation_prompt: true, [name]: PROBE };
      return attempt([...messages], options)?.text.includes(PROBE);
    });
  }
  return missing.flatMap((name): TemplateDiagnostic | [] => {
    const finding = { rule: "undefined-name", at: lineOf(template, new RegExp(`(?<![.\\w'"])${name}\\b`)) };
    const isToken = STANDARD_NAMES.includes(name);
    const known = isOptional(template, name) ? STANDARD_NAMES : [...STANDARD_NAMES, ...assigned];
    const others = [...known, "enable_thinking"].filter((one) => one !== name);
    const meant = !isToken && !assigned.includes(name) && nearMiss(name, others);
    if (meant && !/^[a-z]+_token$/.test(name)) {
      return {
        ...finding,
        severity,
        message: `${name} is never defined.`,
        remedy: `Did you mean ${meant}?`,
      };
    }
    if (needed.includes(name)) {
      const message = `The template fails unless it is given a variable ${name}.`;
      return {
        ...finding,
        severity: "warning",
        message,
        remedy: "Give it a default, or a value in every call.",
      };
    }
    if (isOptional(template, name) || !isPrinted(name)) return [];
    return {
      ...finding,
      severity: isToken ? "warning" : severity,
      message: `${name} is ${
        isToken ? "not set in this tokenizer" : "never defined"
      }, so nothing is written for it.`,
      remedy: `Remove it, or ${
        isToken ? "set it in tokenizer_config.json" : "give it a value or a default"
      }.`,
    };
  });
}

const FIELDS = [
  "role",
  "content",
  "reasoning_content",
  "tool_calls",
  "tool_call_id",
  "function",
  "name",
  "arguments",
];

/** A misspelt field is undefined, which prints as nothing and counts as false. */
export function checkFields({ template, severity }: Trial): TemplateDiagnostic[] {
  const tags = template.match(/\{[{%][^]*?[}%]\}/g)?.join("") ?? "";
  const code = tags.replace(
    /\[["'](\w+)["']\]|'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"/g,
    (_, key) => key ? `.${key}` : "",
  );
  const read = new Set(code.match(/(?<=\w\.)\w+\b(?!\()/g));
  return [...read].flatMap((field) => {
    const meant = nearMiss(field, FIELDS);
    const isOwn = new RegExp(`(?<!set\\s+)\\b${field}(\\s*=(?!=)|["']\\s*:)`).test(template);
    if (!meant || meant === field || isOwn) return [];
    return {
      rule: "undefined-name",
      severity,
      at: lineOf(template, new RegExp(`[.'"]${field}\\b`)),
      message: `No message or tool call has a field ${field}.`,
      remedy: `Did you mean ${meant}?`,
    };
  });
}

/**
 * Tells whether an origin holds whitespace that is only there to make the template readable: indentation before a tag
 * or an added token, or a line break after a tag that has written a line break itself.
 */
function layoutOf(
  origin: Origin,
  { template, text }: Prompt,
  { added_tokens }: Tokenizer,
): "indentation" | "newline" | undefined {
  const { path, start, from, to } = origin;
  if (path !== null || from === to || !/^\{[{%#]/.test(template.slice(to, to + 2))) return undefined;
  const source = template.slice(from, to);
  // The line break before the indentation may be one that Jinja trimmed.
  const lines = template.slice(Math.max(0, from - 1), to);
  const indented = lines.split(/\n[ \t]+/).slice(1);
  const startsWithToken = (line: string) =>
    added_tokens.some(({ content, special }) => special && line.startsWith(content));
  if (indented.some(startsWithToken)) return "indentation";
  if (source.trim()) return undefined;
  if (/(^|\n)[ \t]+$/.test(lines)) return "indentation";
  const followsNewline = text[start - 1] === "\n" && /\\n['"]\s*\}\}$/.test(template.slice(0, from));
  return followsNewline && source.startsWith("\n") ? "newline" : undefined;
}

export function checkWhitespace(
  { tokenizer, twoTurns, toolRound, servingPrompts, severity }: Trial,
): TemplateDiagnostic[] {
  for (const prompt of [twoTurns, ...servingPrompts, toolRound]) {
    const origin = prompt?.origins.find((origin) => layoutOf(origin, prompt, tokenizer));
    if (!prompt || !origin) continue;
    const layout = layoutOf(origin, prompt, tokenizer);
    return [{
      rule: "leaked-whitespace",
      severity: prompt === toolRound ? "warning" : severity,
      at: lineAt(prompt, origin.end - 1),
      message: `The template's own ${layout} reaches the prompt, as ${
        quote(prompt.text.slice(origin.start, origin.end))
      }.`,
      remedy: "Write {{- and {%- to remove the whitespace before a tag.",
      ...prompt === toolRound && { data: { only_with: "tools" } },
    }];
  }
  return [];
}

/** Source code that should have been evaluated: a backslash escape, an HTML entity, or a Jinja tag. */
const UNRENDERED = /\\[nrt"']|\\u[0-9a-f]{4}|&(lt|gt|amp|quot|#\d+);|\{\{.*?\}\}|\{%.*?%\}/g;

export function checkEscapes({ twoTurns, servingPrompts, severity }: Trial): TemplateDiagnostic[] {
  // Instructions on tool use show escapes on purpose.
  if (twoTurns.variables.tools) return [];
  for (const prompt of [twoTurns, ...servingPrompts]) {
    for (const { 0: escape, index } of prompt.text.matchAll(UNRENDERED)) {
      if (overlapping(prompt.origins, index!, index! + 1).some(isContent)) continue;
      return [{
        rule: "leaked-escape",
        severity,
        at: lineAt(prompt, index!),
        message: `The prompt has the literal characters ${escape.slice(0, 60)}, and not what they stand for.`,
        remedy:
          "An escape works only inside a quoted string, with one backslash, and a tag only outside one.",
      }];
    }
  }
  return [];
}

/** After a reply's stop token there should be only whitespace and markers. Other text is usually a mistyped escape. */
export function checkTextAfterStop({ oneTurn, format, severity }: Trial): TemplateDiagnostic[] {
  const { stop } = format.turns;
  const position = stop ? oneTurn.text.lastIndexOf(stop) : -1;
  if (!stop || position < (oneTurn.replies[0]?.start ?? Infinity)) return [];
  const [text] = oneTurn.text.slice(position + stop.length).split(MARKER);
  if (!text.trim()) return [];
  return [{
    rule: "text-after-stop",
    severity,
    at: lineAt(oneTurn, position + stop.length),
    message: `A finished reply has the text ${quote(text)} after its stop token ${quote(stop)}.`,
    remedy: "Remove it. If a line break was meant, write \\n inside a quoted string.",
  }];
}
