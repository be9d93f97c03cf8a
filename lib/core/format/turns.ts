/**
 * How a template opens and closes a reply, learnt by rendering a few tiny conversations.
 *
 * Take a ChatML template that, with thinking off, serves the first line and trains on the second. Q and A are
 * the messages' content, ↵ is a newline, and all else is framing: text that the template writes around the content.
 *
 *     …user↵Q<|im_end|>↵<|im_start|>assistant↵<think>↵↵</think>↵↵
 *            └─────────────────── lead.whole ───────────────────┘
 *                       └────────── generationPrompt ───────────┘
 *
 *     …user↵Q<|im_end|>↵<|im_start|>assistant↵A<|im_end|>↵
 *            └────────── lead.shared ────────┘ └─ stop ─┘
 *                       └────── header ──────┘
 */
import type { Messages } from "../messages/messages.ts";
import type { CallInput } from "./accepts.ts";
import { lastMarker, longestStartIn, MARKER, sharedStart } from "./markers.ts";
import type { Probe } from "./probe.ts";
import { isContent, type Origin, type Rendering } from "./prompt.ts";
import { ANSWER, QUESTION, RESULT } from "./samples.ts";

export interface TurnFormat {
  /** What `add_generation_prompt` appends, and how much of that also stands before a finished reply. */
  generationPrompt: string;
  header: string;
  /**
   * For each role that a reply may follow: all the framing after that role's message in a serving prompt (`whole`), and
   * the start of it that a training prompt has too (`shared`).
   */
  leads: Map<string, { whole: string; shared: string }>;
  /** The marker that closes a reply, and the one that closes a tool call. */
  stop?: string;
  callStop?: string;
  /** Whether a reply has no closing marker, so that the first marker of the next turn ends it. */
  stoppedByNextTurn: boolean;
}

type TracedText = Pick<Rendering, "text" | "origins">;

interface Gap {
  /** The framing from a message's last character to the next content. After Q above, that is `lead.shared`. */
  whole: string;
  /** The part written while the template's loop stood at that message, if it had a loop: `<|im_end|>↵`. */
  own?: string;
}

/** The framing that follows a message in a prompt. */
function gapAfter(traced: TracedText | undefined, message: number): Gap | undefined {
  if (!traced) return undefined;
  const { origins, text } = traced;
  const isOwn = (origin: Origin) => isContent(origin) && origin.message === message && origin.turn <= message;
  const last = origins.filter(isOwn).at(-1);
  if (!last) return undefined;
  const rest = origins.slice(origins.indexOf(last) + 1);
  const whole = text.slice(last.end, rest.find(isContent)?.start);
  if (last.turn !== message) return { whole };
  const turnEnd = rest.find((origin) => origin.turn !== message)?.start ?? text.length;
  return { whole, own: whole.slice(0, turnEnd - last.end) };
}

export function learnTurns(probe: Probe, callInput: CallInput): TurnFormat {
  const render = (messages: Messages, add_generation_prompt = false) =>
    probe.attempt(messages, { add_generation_prompt });
  const [user, reply, result] = [QUESTION, ANSWER, RESULT];
  const call = render([user, callInput.sample]) ? callInput.sample : reply;

  const leads: TurnFormat["leads"] = new Map();
  for (const history of [[user], [user, call, result]]) {
    const last = history.length - 1;
    const served = gapAfter(render(history, true), last);
    const trained = gapAfter(render([...history, reply]), last);
    if (!served || !trained) continue;
    leads.set(history[last].role, { whole: served.whole, shared: sharedStart(served.whole, trained.whole) });
  }
  const lead = leads.get("user")?.whole ?? "";
  const userClosing = gapAfter(render([user]), 0)?.whole ?? "";
  const generationPrompt = lead.slice(sharedStart(lead, userClosing).length);

  // Some templates open the last reply in one way and an earlier one in another. The header is what both have.
  const [asLast, asEarlier] = [render([user, reply]), render([user, reply, user])];
  const [header] = [asLast, asEarlier]
    .map((traced) => longestStartIn(gapAfter(traced, 0)?.whole ?? generationPrompt, generationPrompt))
    .sort((a, b) => a.length - b.length);

  const [final, followed] = [gapAfter(asLast, 1), gapAfter(asEarlier, 1)];
  const stop = lastMarker(followed?.own ?? sharedStart(final?.whole ?? "", followed?.whole ?? ""));
  const afterCall = gapAfter(render([user, call]), 1)?.whole.match(MARKER) ?? [];
  const answered = render([user, call, result])?.text ?? "";
  const callStop = afterCall.filter((marker) => marker !== stop && answered.includes(marker)).at(-1);
  return {
    generationPrompt,
    header,
    leads,
    stop,
    callStop,
    stoppedByNextTurn: !stop && followed?.own === "",
  };
}
