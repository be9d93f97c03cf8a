/** Renders made-up conversations with a template. All that is known of a template's format is found this way. */
import { describeTemplate, render, TemplateError } from "../jinja/render.ts";
import { asParts, type Messages } from "../messages/messages.ts";
import { type Rendering, toOrigins } from "./prompt.ts";
import { ANSWER, QUESTION, TOOLS } from "./samples.ts";

/** A template's source, and all that it is given besides the messages. */
export type TemplateSetting = Pick<Rendering, "template" | "variables">;

/** Variables for one probe, which override those of the setting. `now` is the template's clock. */
export interface ProbeOptions {
  now?: Date;
  [variable: string]: unknown;
}

export interface ProbeResult extends Rendering {
  /** The ranges of the template's `{% generation %}` blocks. */
  generation: [number, number][];
}

/** What a template needs, beyond its setting, before it writes even one question. */
export interface Requirements {
  /** It loops over each message's content, so it would lose a plain string. */
  parts: boolean;
  /** It refuses a conversation without tools. */
  tools: boolean;
  /** It fails unless these variables of its own are defined. */
  variables: string[];
}

const NO_REQUIREMENTS: Requirements = { parts: false, tools: false, variables: [] };
const FIXED_TIME = new Date(0);

export class Probe {
  readonly setting: TemplateSetting;
  #requirements: Requirements | undefined;
  /** A template takes seconds to pass the limit on its work, so it is not probed again after that. */
  #runaway: TemplateError | undefined;

  constructor(setting: TemplateSetting) {
    this.setting = setting;
  }

  get requirements(): Requirements {
    return this.#requirements ??= this.#findRequirements();
  }

  /** Renders the messages, with all that the template requires supplied. A refusal is returned, not thrown. */
  run(messages: Messages, options: ProbeOptions = {}): ProbeResult | TemplateError {
    return this.#render(this.requirements, messages, options);
  }

  /** Like `run`, for sample messages. A refusal gives undefined. */
  attempt(messages: Messages, options: ProbeOptions = {}): ProbeResult | undefined {
    return this.#accepted(this.run(messages, options));
  }

  /** Whether the prompt for these messages holds each of the texts. */
  writes(messages: Messages, texts: string[], options: ProbeOptions = {}): boolean {
    const text = this.attempt(messages, options)?.text ?? "";
    return texts.every((wanted) => text.includes(wanted));
  }

  #accepted(result: ProbeResult | TemplateError): ProbeResult | undefined {
    if (!(result instanceof TemplateError)) return result;
    if (result.isRunaway) this.#runaway = result;
    return undefined;
  }

  #render(supplied: Requirements, given: Messages, options: ProbeOptions): ProbeResult | TemplateError {
    if (this.#runaway) return this.#runaway;
    const { template } = this.setting;
    const { now = FIXED_TIME, ...overrides } = options;
    const messages = supplied.parts ? given.map(asParts) : given;
    const variables = {
      ...this.setting.variables,
      ...Object.fromEntries(supplied.variables.map((name) => [name, ""])),
      ...supplied.tools && { tools: TOOLS },
      add_generation_prompt: false,
      ...overrides,
    };
    try {
      const { text, spans, generation } = render(template, { ...variables, messages }, { now });
      return { text, origins: toOrigins(spans), messages, template, variables, generation };
    } catch (error) {
      if (error instanceof TemplateError) return error;
      throw error;
    }
  }

  /** Tries the fewest requirements first. A template that works with none of these is given nothing. */
  #findRequirements(): Requirements {
    const writesQuestion = (supplied: Requirements, messages: Messages) =>
      this.#accepted(this.#render(supplied, messages, {}))?.text.includes(QUESTION.content);

    for (const messages of [[QUESTION, ANSWER], [QUESTION]]) {
      for (const candidate of this.#candidates()) {
        if (!writesQuestion(candidate, messages)) continue;
        const isNeeded = (name: string) => {
          const variables = candidate.variables.filter((other) => other !== name);
          return !writesQuestion({ ...candidate, variables }, messages);
        };
        return { ...candidate, variables: candidate.variables.filter(isNeeded) };
      }
    }
    return NO_REQUIREMENTS;
  }

  *#candidates(): Generator<Requirements> {
    yield NO_REQUIREMENTS;
    const undefinedNames = this.#undefinedNames();
    for (const variables of undefinedNames.length ? [[], undefinedNames] : [[]]) {
      for (const tools of [false, true]) {
        for (const parts of [false, true]) {
          if (parts || tools || variables.length) yield { parts, tools, variables };
        }
      }
    }
  }

  /** The template's own variables that have no value. Special tokens are the tokenizer's to give. */
  #undefinedNames(): string[] {
    const { template, variables } = this.setting;
    const isGiven = (name: string) =>
      name in variables || name === "messages" || name === "add_generation_prompt" || name.endsWith("_token");
    return describeTemplate(template).variables.filter((name) => !isGiven(name));
  }
}
