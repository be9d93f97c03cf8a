/** What the template's author typed, and did not mean the prompt to have or to lack. */
import type { Origin, Prompt } from "../../core/format/prompt.ts";
import { isContent } from "../../core/format/prompt.ts";
import { overlapping } from "../../core/format/ranges.ts";
import { nearMiss, quote } from "../../core/host/options.ts";
import { describeTemplate } from "../../core/jinja/render.ts";
import { TOKEN_ROLES } from "../../core/tokenizer/tokenizer.ts";
import { isStandard, lineAt, lineOf, type TemplateFinding, type Trial } from "./trial.ts";

const STANDARD_NAMES = ["messages", "tools", "documents", "add_generation_prompt", ...TOKEN_ROLES];
const PROBE = "PROBE-VALUE";

/** A template tests for, or gives a default to, a variable that the caller may leave out. */
function isOptional(template: string, name: string): boolean {
  return new RegExp(
    `\\b${name}\\s*(is\\s|\\|\\s*(default|d)\\b|or\\s)|\\b(if|elif|and|or|not)[\\s(]+${name}\\b(?![.[])`,
  )
    .test(template);
}

export function checkNames({ template, talk, toolRound, attempt, oddity, needed }: Trial): TemplateFinding[] {
  const isGiven = (name: string) => isStandard(name) || name in talk.variables;
  const missing = describeTemplate(template).variables.filter((name) =>
    needed.includes(name) || !isGiven(name)
  );
  const assigned = Array.from(template.matchAll(/\b(?:set|for|macro)\s+(\w+)/g), ([, name]) => name);

  function isPrinted(name: string): boolean {
    const prompts = [talk, toolRound].flatMap((prompt) => prompt ?? []);
    return prompts.some(({ messages, variables }) => {
      const options = { tools: variables.tools as object[], add_generation_prompt: true, [name]: PROBE };
      return attempt([...messages], options)?.text.includes(PROBE);
    });
  }
  return missing.flatMap((name): TemplateFinding | [] => {
    const finding = { rule: "undefined-name", line: lineOf(template, new RegExp(`(?<![.\\w'"])${name}\\b`)) };
    const isToken = STANDARD_NAMES.includes(name);
    const known = isOptional(template, name) ? STANDARD_NAMES : [...STANDARD_NAMES, ...assigned];
    const others = [...known, "enable_thinking"].filter((one) => one !== name);
    const meant = !isToken && !assigned.includes(name) && nearMiss(name, others);
    if (meant && !/^[a-z]+_token$/.test(name)) {
      return {
        ...finding,
        severity: oddity,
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
      severity: isToken ? "warning" : oddity,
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
export function checkFields({ template, oddity }: Trial): TemplateFinding[] {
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
      severity: oddity,
      line: lineOf(template, new RegExp(`[.'"]${field}\\b`)),
      message: `No message or tool call has a field ${field}.`,
      remedy: `Did you mean ${meant}?`,
    };
  });
}

/** The whitespace of an origin that only lays the template out: indentation before a tag or a marker, or a line's end after one. */
function layoutOf(origin: Origin, { template, text }: Prompt): "indentation" | "newline" | undefined {
  const { path, start, from, to } = origin;
  if (path !== null || from === to || !/^\{[{%#]/.test(template.slice(to, to + 2))) return undefined;
  const source = template.slice(from, to);
  if (/\n[ \t]+<[|｜]/.test(template.slice(Math.max(0, from - 1), to))) return "indentation";
  if (source.trim()) return undefined;
  if (/(^|\n)[ \t]+$/.test(template.slice(Math.max(0, from - 1), to))) return "indentation";
  const followsNewline = text[start - 1] === "\n" && /\\n['"]\s*\}\}$/.test(template.slice(0, from));
  return followsNewline && source.startsWith("\n") ? "newline" : undefined;
}

export function checkWhitespace({ talk, toolRound, served, oddity }: Trial): TemplateFinding[] {
  for (const prompt of [talk, ...served, toolRound]) {
    const origin = prompt?.origins.find((origin) => layoutOf(origin, prompt));
    if (!prompt || !origin) continue;
    const layout = layoutOf(origin, prompt);
    return [{
      rule: "leaked-whitespace",
      severity: prompt === toolRound ? "warning" : oddity,
      line: lineAt(prompt, origin.end - 1),
      message: `The template's own ${layout} reaches the prompt, as ${
        quote(prompt.text.slice(origin.start, origin.end))
      }.`,
      remedy: "Write {{- and {%- to remove the whitespace before a tag.",
      ...prompt === toolRound && { only_with: "tools" },
    }];
  }
  return [];
}

/** An escape that was escaped once more or has the wrong slash, or a tag inside a string. */
const UNRENDERED =
  /(?<!\b\w)\/n(?![a-z_])|\\[nrt"']|\\u[0-9a-f]{4}|&(lt|gt|amp|quot|#\d+);|\{\{.*?\}\}|\{%.*?%\}/g;

export function checkEscapes({ talk, served, oddity, options }: Trial): TemplateFinding[] {
  // Instructions on tool use show escapes on purpose.
  if (options.tools) return [];
  for (const prompt of [talk, ...served]) {
    for (const { 0: escape, index } of prompt.text.matchAll(UNRENDERED)) {
      if (overlapping(prompt.origins, index!, index! + 1).some(isContent)) continue;
      return [{
        rule: "leaked-escape",
        severity: oddity,
        line: lineAt(prompt, index!),
        message: `The prompt has the very characters ${escape.slice(0, 60)}, and not what they stand for.`,
        remedy:
          "An escape works only inside a quoted string, with one backslash, and a tag only outside one.",
      }];
    }
  }
  return [];
}
