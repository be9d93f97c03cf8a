/**
 * Some templates mark their turns with ordinary text, such as `[INST]` or `### Response:`, which is no token of its
 * own. If a user types such a marker, no encoding can tell it from the template's. So `chat` refuses it.
 */
import { MARKER } from "../../core/format/markers.ts";
import { isContent, type Origin, type Prompt } from "../../core/format/prompt.ts";
import { overlapping } from "../../core/format/ranges.ts";
import { TRUSTED_ROLES } from "../../core/format/sanitize.ts";
import { templateFormat } from "../../core/format/template-format.ts";
import { quote } from "../../core/host/options.ts";
import type { Tokenizer } from "../../core/tokenizer/tokenizer.ts";

const PROBE_TEXT = "zqprobe";
const PROBE_ROLES = [["system", "user", "assistant", "user"], ["user", "assistant", "user"]];

/** The text that the template writes before each message of a short conversation. */
function turnOpenings({ template, variables }: Prompt): string[] {
  const { probe } = templateFormat({ template, variables: { ...variables, tools: null, documents: null } });
  for (const roles of PROBE_ROLES) {
    const written = probe.attempt(roles.map((role) => ({ role, content: PROBE_TEXT })));
    if (written) return written.text.split(PROBE_TEXT).slice(0, -1);
  }
  return [];
}

/** The markers of one opening that a user could type. There are none if its last marker is a control token. */
function plainMarkers({ added_tokens }: Tokenizer, opening: string): string[] {
  const tokenEnds = added_tokens
    .filter(({ content }) => content.trim() && opening.includes(content))
    .map(({ content }) => opening.lastIndexOf(content) + content.length);
  const rest = opening.slice(Math.max(0, ...tokenEnds));
  const markers = rest.match(MARKER);
  if (markers) return markers;
  // A label such as "User:" is common in prose, so it counts only at the start of a line.
  const label = /(?:^|\n) *([^\n]{1,24}:)\s*$/.exec(rest)?.[1];
  return label ? [`\n${label}`] : [];
}

export function checkNoForgedTurn(caller: string, tokenizer: Tokenizer, prompt: Prompt): void {
  const { text, origins, messages } = prompt;
  const isUntrusted = (origin: Origin) =>
    isContent(origin) && !TRUSTED_ROLES.includes(messages[origin.message]?.role);
  const markers = new Set(
    turnOpenings(prompt).flatMap((opening) => plainMarkers(tokenizer, opening)),
  );
  for (const marker of markers) {
    for (let at = text.indexOf(marker); at >= 0; at = text.indexOf(marker, at + 1)) {
      const typed = overlapping(origins, at, at + marker.length).find(isUntrusted);
      if (!typed) continue;
      throw new Error(
        `${caller}: ${typed.path} holds ${
          quote(marker.trim())
        }, with which this template marks a turn. That marker ` +
          "is ordinary text to this tokenizer, so the model would read a new turn there. Remove it, or pass " +
          "sanitize_control_tokens: false.",
      );
    }
  }
}
