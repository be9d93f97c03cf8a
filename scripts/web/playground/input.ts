/** What the text of the messages stands for: JSON if it starts like JSON, and otherwise one message of the user's. */
import { parseJson } from "../../../lib/core/jinja/mod.ts";

/** JSON with a mistake must get an error, but a sentence such as "[Draft] Hello" or "{name} is here" must not. */
const STARTS_LIKE_JSON = /^\s*(\[\s*([[\]{"'“]|\/[/*]|$)|\{\s*([}"'“‘]|\/[/*]|\w+\s*:|$))/;

export const isPlainText = (text: string): boolean => !STARTS_LIKE_JSON.test(text);

/** A list of messages, a request's body or a dataset's row. */
export function parseMessages(text: string): unknown[] | Record<string, unknown> {
  return isPlainText(text) ? [{ role: "user", content: text.replace(/\r\n?/g, "\n") }] : parseJson(text);
}
