/** The makings of an exercise. A check says what is wrong with an answer, or nothing if it is right. */
import { applyChatTemplate } from "../../steps/apply.ts";
import { sharedStart } from "../../chat/conventions.ts";
import type { Messages } from "../../chat/messages.ts";
import type { RenderOptions } from "../../chat/options.ts";
import { quote } from "../../options.ts";
import type { Tokenizer } from "../../tokens/tokenizer.ts";

export type Fault = string | false | undefined;

export interface Exercise {
  hint: string;
  check(answer: unknown, tokenizer: Tokenizer): Fault;
}

const KINDS = {
  "a number": (value: unknown): value is number => typeof value === "number",
  "a string": (value: unknown): value is string => typeof value === "string",
  "a list of numbers": (value: unknown): value is number[] =>
    Array.isArray(value) && value.every(Number.isInteger),
  "a list of messages": (value: unknown): value is Messages =>
    Array.isArray(value) && value.length > 0 && value.every((item) => typeof item?.role === "string"),
  "an object": (value: unknown): value is Record<string, unknown> =>
    typeof value === "object" && !Array.isArray(value),
  "a function": (value: unknown): value is (...given: unknown[]) => unknown => typeof value === "function",
};

type Answer<K extends keyof typeof KINDS> = typeof KINDS[K] extends ((value: unknown) => value is infer T) ? T
  : never;

/** An answer of the wrong kind, or one that throws when tried, is a wrong answer and not an error. */
export function exercise<K extends keyof typeof KINDS>(
  kind: K,
  hint: string,
  check: (answer: Answer<K>, tokenizer: Tokenizer) => Fault,
): Exercise {
  return {
    hint,
    check(answer, tokenizer) {
      if (!KINDS[kind](answer)) return `The answer should be ${kind}, and is ${quote(answer)}.`;
      try {
        return check(answer as Answer<K>, tokenizer);
      } catch (error) {
        return `Trying it gives an error: ${(error as Error).message}`;
      }
    },
  };
}

export { dequal as same } from "dequal";

export const count = (ids: readonly number[], id: number | null): number =>
  ids.filter((one) => one === id).length;

export function textOf(tokenizer: Tokenizer, messages: Messages, options: RenderOptions = {}): string {
  return applyChatTemplate(tokenizer, messages, { ...options, tokenize: false });
}

/** Where a text first parts from the right one. */
export function difference(answer: string, right: string): Fault {
  if (answer === right) return false;
  const at = sharedStart(right, answer).length;
  const next = (text: string) => at < text.length ? quote(text.slice(at, at + 24)) : "nothing";
  const place = at ? `After ${quote(right.slice(0, at).split(/(?=<\|)/).at(-1))}` : "At the start";
  return `${place} comes ${next(answer)}, where the model expects ${next(right)}.`;
}

export const HELLO = [{ role: "user", content: "Hello." }];
