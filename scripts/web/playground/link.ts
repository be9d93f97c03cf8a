/** The state as a URL's fragment, which no server sees: JSON, deflated, in base64url. */
import { stringifyJson } from "../../../lib/core/jinja/mod.ts";
import { FIELDS, INITIAL, type State } from "./state.ts";

const FORMAT = "1";
/** A short fragment can inflate to gigabytes. */
const MOST_BYTES = 4_000_000;

export async function toFragment(state: State): Promise<string> {
  const json = new Blob([JSON.stringify(state)]);
  if (json.size > MOST_BYTES) throw new RangeError("This is more than the 4 MB that a link holds.");
  const deflated = new Response(json.stream().pipeThrough(new CompressionStream("deflate")));
  const bytes = new Uint8Array(await deflated.arrayBuffer());
  const base64 = btoa(Array.from(bytes, (byte) => String.fromCharCode(byte)).join(""));
  return `#${FORMAT}.${base64.replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "")}`;
}

function inflate(base64url: string): Promise<Partial<Record<string, unknown>>> {
  const binary = atob(base64url.replaceAll("-", "+").replaceAll("_", "/"));
  let size = 0;
  const limit = new TransformStream<Uint8Array, Uint8Array>({
    transform(chunk, controller) {
      size += chunk.length;
      if (size > MOST_BYTES) controller.error(new RangeError("Too large."));
      else controller.enqueue(chunk);
    },
  });
  const deflated = new Blob([Uint8Array.from(binary, (char) => char.charCodeAt(0))]).stream();
  return new Response(deflated.pipeThrough(new DecompressionStream("deflate")).pipeThrough(limit)).json();
}

export async function fromFragment(fragment: string): Promise<State> {
  try {
    // Ignore what follows the data, such as a full stop that was copied with the link.
    const [, format, data] = /^#(\d+)\.([\w-]+)/.exec(fragment)!;
    if (format !== FORMAT) throw new RangeError(`The format is ${format}.`);
    const stored = await inflate(data);
    if (typeof stored.messages !== "string") throw new TypeError("It has no messages.");
    const known = FIELDS.filter((field) => typeof stored[field] === "string");
    return { ...INITIAL, ...Object.fromEntries(known.map((field) => [field, stored[field]])) };
  } catch (cause) {
    throw new Error(
      "This link is damaged, so nothing was changed. It may have been cut short: ask for the whole of it.",
      { cause },
    );
  }
}

/** Options of `applyChatTemplate` that shape its result or its batch. They have no meaning on this page. */
const OF_RESULT = /^(tokenize|padding|return_\w+)$/;

/**
 * The fragment that opens a call of `applyChatTemplate` or `trace` in the playground. Append it to the front page's
 * address. `model` is a source in the site's list, such as "qwen3", or a hub ID. Without it, the site's default is used.
 */
export function playgroundLink(
  messages: object,
  options: Record<string, unknown> = {},
  model = "",
): Promise<string> {
  const { tools, chat_template, add_generation_prompt, continue_final_message, train_on, ...others } =
    options;
  const variables = Object.entries(others).filter(([name, value]) =>
    value !== undefined && !OF_RESULT.test(name)
  );
  const closedEnding = add_generation_prompt ? "serving" : "training";
  return toFragment({
    ...INITIAL,
    model,
    messages: stringifyJson(messages, 2),
    tools: tools ? stringifyJson(tools, 2) : "",
    variables: variables.length ? stringifyJson(Object.fromEntries(variables), 2) : "",
    template: typeof chat_template === "string" ? chat_template : null,
    ending: continue_final_message ? "prefill" : closedEnding,
    train_on: train_on === "last" ? "last" : "all",
  });
}
