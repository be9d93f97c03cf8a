/** The seeded inputs that an answer is tried on. */
import { seededRandom } from "../../core/model/sampling.ts";

export type PlainMessage = { role: string; content: string };

export interface Draw {
  /** A whole number, both ends included. */
  number(least: number, most: number): number;
  pick<T>(choices: readonly T[]): T;
  /** Made-up token IDs, from 10 to 99. */
  ids(least: number, most: number): number[];
  question(): string;
  reply(): string;
  /** The user speaks first, so an odd count ends with a question and an even one with a reply. */
  messages(count: number): PlainMessage[];
}

const QUESTIONS = [
  "Name a knot.",
  "Is it far?",
  "When is high tide?",
  "你好。",
  "Tea?",
  "Two tickets, please.",
];
const REPLIES = ["The bowline.", "Not very.", "At ten past six.", "好的。", "Aye.", "Here you are 🚢"];

export function seededDraw(): Draw {
  const random = seededRandom(1);
  const draw: Draw = {
    number: (least, most) => least + Math.floor(random() * (most - least + 1)),
    pick: (choices) => choices[draw.number(0, choices.length - 1)],
    ids: (least, most) => Array.from({ length: draw.number(least, most) }, () => draw.number(10, 99)),
    question: () => draw.pick(QUESTIONS),
    reply: () => draw.pick(REPLIES),
    messages: (count) =>
      Array.from(
        { length: count },
        (_, i) =>
          i % 2 ? { role: "assistant", content: draw.reply() } : { role: "user", content: draw.question() },
      ),
  };
  return draw;
}
