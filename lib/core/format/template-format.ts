/**
 * The one description of a template's format: what it requires, which forms of a message it accepts, and how it
 * writes turns, reasoning and tool calls. Each fact is found by probing the template when it is first asked for.
 */
import { specialTokens, type Tokenizer } from "../tokenizer/tokenizer.ts";
import {
  type CallInput,
  findCallInput,
  findReasoningFields,
  takesDataResults,
  takesDeveloperRole,
  takesNullContent,
  takesParts,
  takesSecondSystem,
} from "./accepts.ts";
import type { MessageForm } from "./adapt.ts";
import { learnTurns, type TurnFormat } from "./turns.ts";
import { type RenderOptions, templateVariables } from "./options.ts";
import { Probe, type TemplateSetting } from "./probe.ts";
import { learnReplies, type ReplyFormat } from "./response/learn.ts";
import { ANSWER, DOCUMENTS, TOOLS } from "./samples.ts";

export class TemplateFormat implements MessageForm {
  /** Renders sample conversations, and knows what the template requires. */
  readonly probe: Probe;
  readonly #facts = new Map<string, unknown>();

  constructor(setting: TemplateSetting) {
    this.probe = new Probe(setting);
  }

  #once<T>(name: string, find: () => T): T {
    if (!this.#facts.has(name)) this.#facts.set(name, find());
    return this.#facts.get(name) as T;
  }

  /** The headers and stop markers around a turn. */
  get turns(): TurnFormat {
    return this.#once("turns", () => learnTurns(this.probe, this.callInput));
  }

  /** How reasoning, content and tool calls are written inside a reply. */
  get replies(): ReplyFormat {
    return this.#once("replies", () => learnReplies(this));
  }

  get callInput(): CallInput {
    return this.#once("callInput", () => findCallInput(this.probe));
  }

  get requiresParts(): boolean {
    return this.probe.requirements.parts;
  }

  takesParts(role: string): boolean {
    return this.#once(`parts of ${role}`, () => takesParts(this.probe, role, () => this.callInput));
  }

  get takesNullContent(): boolean {
    return this.#once("takesNullContent", () => takesNullContent(this.probe, this.callInput));
  }

  get requiresNullContent(): boolean {
    return this.callInput.emptyContent === null;
  }

  get takesDeveloperRole(): boolean {
    return this.#once("takesDeveloperRole", () => takesDeveloperRole(this.probe));
  }

  get takesSecondSystem(): boolean {
    const roles = this.takesDeveloperRole ? ["system", "developer"] : ["system"];
    return this.#once("takesSecondSystem", () => roles.every((role) => takesSecondSystem(this.probe, role)));
  }

  get takesDataResults(): boolean {
    return this.#once("takesDataResults", () => takesDataResults(this.probe, this.callInput));
  }

  get wantsArguments(): MessageForm["wantsArguments"] {
    const { objectArguments, takesStringArguments } = this.callInput;
    if (!takesStringArguments) return "object";
    return objectArguments === "written" ? "either" : "string";
  }

  get reasoningFields(): string[] {
    const fields = this.#once("reasoningFields", () => findReasoningFields(this.probe, ANSWER));
    // Some templates write reasoning only before a call.
    return fields.length ? fields : this.callReasoningFields;
  }

  get callReasoningFields(): string[] {
    const { sample, tools } = this.callInput;
    return this.#once("callReasoningFields", () => findReasoningFields(this.probe, sample, tools));
  }

  /** The field that a reply's reasoning belongs in, if the template writes reasoning at all. */
  get reasoningField(): string | undefined {
    return this.reasoningFields[0];
  }
}

const NO_ITEMS: object[] = [];
const CACHE_SIZE = 64;
const cache = new Map<string, TemplateFormat>();
let latest: TemplateSetting & { format: TemplateFormat } | undefined;

/** A template may treat a missing list, an empty one and a full one differently. What a full one holds is ignored. */
function sampleFor(list: unknown, sample: object[]): object[] | null {
  if (!list) return null;
  return Array.isArray(list) && !list.length ? NO_ITEMS : sample;
}

/** The rows of a dataset mostly share their variables, and comparing those is quicker than making a key of them. */
function isSameSetting(before: TemplateSetting, { template, variables }: TemplateSetting): boolean {
  const names = Object.keys(variables);
  if (before.template !== template || names.length !== Object.keys(before.variables).length) return false;
  return names.every((name) => {
    if (!(name in before.variables)) return false;
    const [old, value] = [before.variables[name], variables[name]];
    if (name === "tools") return old === sampleFor(value, TOOLS);
    if (name === "documents") return old === sampleFor(value, DOCUMENTS);
    return old === value && (typeof value !== "object" || value === null);
  });
}

/**
 * The format of the template that wrote a prompt. There is one for each set of variables, since a variable such as
 * `enable_thinking` changes what is written. This call itself probes nothing.
 */
export function templateFormat({ template, variables }: TemplateSetting): TemplateFormat {
  if (latest && isSameSetting(latest, { template, variables })) return latest.format;
  const { tools, documents, add_generation_prompt: _, ...own } = variables;
  const lists = { tools: sampleFor(tools, TOOLS), documents: sampleFor(documents, DOCUMENTS) };
  const key = JSON.stringify(
    [lists.tools?.length, lists.documents?.length, own],
    (_, value) => typeof value === "bigint" ? `${value}` : value,
  ) + template;
  const format = cache.get(key) ?? new TemplateFormat({ template, variables: { ...own, ...lists } });
  if (cache.size >= CACHE_SIZE) cache.clear();
  cache.set(key, format);
  latest = { template, variables: { ...variables, ...lists }, format };
  return format;
}

/** The format of a template when it is used with this tokenizer's special tokens and with these options. */
export function formatFor(
  tokenizer: Tokenizer,
  template: string,
  options: RenderOptions = {},
): TemplateFormat {
  const { tools, documents } = options;
  const variables = { ...specialTokens(tokenizer), ...templateVariables(options), tools, documents };
  return templateFormat({ template, variables });
}
