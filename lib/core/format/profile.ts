/** What a template takes and how it frames a reply. Each template is probed once for each set of variables. */
import { isRunaway } from "../jinja/limits.ts";
import { render, TemplateError } from "../jinja/render.ts";
import { type Conventions, learnConventions, type Probes } from "./conventions.ts";
import { asParts, type Message, type Messages, REASONING_FIELDS } from "../messages/messages.ts";
import { type Rendering, toOrigins } from "./prompt.ts";

export interface Profile extends Conventions {
  /** Whether it loops over each message's content, and so would lose a plain string. */
  partsOnly: boolean;
  /** The roles whose content it writes in full when that is a list of text parts. */
  rolesWithParts: string[];
  /** Whether it takes `content: null` beside tool calls. */
  takesNull: boolean;
  /** The field that it reads a reply's reasoning from. That is `content` if it reads thinking parts. */
  reasoningField?: string;
}

type Setting = Pick<Rendering, "template" | "variables">;

/** Texts that no template writes by itself. */
const [ONE, TWO] = ["PROBE-ONE", "PROBE-TWO"];
const CALL_ID = "call00001";

function probe({ template, variables }: Setting): Profile {
  let runsAway = false;
  const attempt: Probes["render"] = (messages, add_generation_prompt = false) => {
    if (runsAway) return undefined;
    try {
      const given = { ...variables, messages, add_generation_prompt };
      const { text, spans } = render(template, given, { now: new Date(0) });
      return { text, origins: toOrigins(spans) };
    } catch (error) {
      if (!(error instanceof TemplateError)) throw error;
      runsAway = isRunaway(error);
    }
  };
  /** A template that prints a list of parts as Python would, brackets and all, has not taken it. */
  function writes(messages: Messages, ...texts: string[]): boolean {
    const written = attempt(messages)?.text ?? "";
    return texts.every((text) => written.includes(text)) &&
      !/['"](text|thinking)['"]: ['"]PROBE/.test(written);
  }

  const question = { role: "user", content: ONE };
  const partsOnly = !writes([question], ONE) && writes([asParts(question)], ONE);
  const say = (role: string, content: string) => partsOnly ? asParts({ role, content }) : { role, content };
  const [user, reply] = [say("user", "Q"), say("assistant", "A")];
  const result = { ...say("tool", "R"), name: "f", tool_call_id: CALL_ID };
  // Some templates take a call's arguments only as a string.
  const calls = [{ key: ONE }, `{"key": "${ONE}"}`].map((given): Message => ({
    ...say("assistant", ""),
    tool_calls: [{ id: CALL_ID, type: "function", function: { name: "f", arguments: given } }],
  }));
  const call = calls.find((call) => attempt([user, call])) ?? reply;

  const content = [{ type: "text", text: ONE }, { type: "text", text: TWO }];
  const withParts = {
    system: [{ role: "system", content }, user],
    user: [{ role: "user", content }],
    assistant: [user, { role: "assistant", content }],
    tool: [user, call, { ...result, content }],
  };
  /** A template that prints the null as Python would has not taken it. */
  function takesNullBefore(rest: Messages): boolean {
    const [withText, withNull] = [call, { ...call, content: null }].map((one) =>
      attempt([user, one, ...rest])?.text
    );
    if (withText === undefined) return rest.length > 0;
    return withNull?.includes(ONE) === true &&
      withNull.split("None").length === withText.split("None").length;
  }
  const reasoned = (field: string): Message => {
    if (field !== "content") return { ...reply, [field]: ONE };
    return { ...reply, content: [{ type: "thinking", thinking: ONE }, { type: "text", text: TWO }] };
  };
  return {
    ...learnConventions({ user, reply, call, result, render: attempt }),
    partsOnly,
    rolesWithParts: Object.entries(withParts).filter(([, talk]) => writes(talk, ONE, TWO)).map(([role]) =>
      role
    ),
    takesNull: takesNullBefore([]) && takesNullBefore([result, reply]),
    reasoningField: [...REASONING_FIELDS, "content"].find((field) => writes([user, reasoned(field)], ONE)),
  };
}

const MOST_KEPT = 64;
const profiles = new Map<string, Profile>();
let latest: Setting & { profile: Profile } | undefined;

/** The rows of a dataset mostly share their settings, and comparing those is quicker than making a key of them. */
function isAlike(before: Setting, { template, variables }: Setting): boolean {
  const names = Object.keys(variables);
  if (before.template !== template || names.length !== Object.keys(before.variables).length) return false;
  return names.every((name) => {
    const [old, value] = [before.variables[name], variables[name]];
    if (name === "tools" || name === "documents") return Boolean(old) === Boolean(value);
    return old === value && (typeof value !== "object" || value === null);
  });
}

/** Variables such as `enable_thinking` change the generation prompt. Of tools, only their presence counts. */
export function profileOf({ template, variables }: Setting): Profile {
  if (latest && isAlike(latest, { template, variables })) return latest.profile;
  const { tools, documents, add_generation_prompt: _, ...settings } = variables;
  const key = JSON.stringify(
    [Boolean(tools), Boolean(documents), settings],
    (_, value) => typeof value === "bigint" ? `${value}` : value,
  ) + template;
  const profile = profiles.get(key) ?? probe({ template, variables });
  if (profiles.size >= MOST_KEPT) profiles.clear();
  profiles.set(key, profile);
  latest = { template, variables, profile };
  return profile;
}
