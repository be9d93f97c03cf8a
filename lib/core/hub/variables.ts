/** The environment variables of Python's huggingface_hub, read as its `constants.py` reads them. */
import { absolutePath, exists, join } from "../host/disk.ts";
import { variable } from "../host/environment.ts";
import { quote } from "../host/options.ts";
import { readText } from "./text.ts";

const isOn = (name: string): boolean => /^(1|true|yes|on)$/i.test(variable(name) ?? "");

/** `~`, `$NAME` and `${NAME}` are expanded, since a Dockerfile or a .env file leaves them as they are. */
function pathIn(name: string): string | undefined {
  const path = variable(name)?.replace(
    /\$(\w+)|\$\{(\w+)\}/g,
    (written, bare, braced) => variable(bare ?? braced) ?? written,
  );
  return path && absolutePath(path);
}

function hubHome(): string {
  return pathIn("HF_HOME") ?? join(pathIn("XDG_CACHE_HOME") ?? absolutePath("~/.cache"), "huggingface");
}

export function cacheFolder(): string {
  return pathIn("HF_HUB_CACHE") ?? pathIn("HUGGINGFACE_HUB_CACHE") ?? join(hubHome(), "hub");
}

function endpointUrl(): URL {
  const endpoint = variable("HF_ENDPOINT") ?? "https://huggingface.co";
  if (/^https?:\/\/\S+$/.test(endpoint) && URL.canParse(endpoint)) return new URL(endpoint);
  const shown = quote(endpoint.replace(/[^/]*@/, ""));
  throw new Error(`HF_ENDPOINT is ${shown}. Use an address that starts with https:// or http://.`);
}

/** The hub's address without its user name and password, so that it may appear in messages and on a site. */
export function hubEndpoint(): string {
  const { origin, pathname } = endpointUrl();
  return (origin + pathname).replace(/\/+$/, "");
}

export interface Credentials {
  /** The `Authorization` header. */
  authorization?: string;
  /** The variable or the file that the token came from. */
  tokenSource?: string;
}

/** The user name and password in `HF_ENDPOINT`, or else the token. */
export function hubCredentials(): Credentials {
  const { username, password } = endpointUrl();
  if (username || password) {
    const decodeByte = (_: string, hex: string) => String.fromCharCode(parseInt(hex, 16));
    const login = `${username}:${password}`.replace(/%([0-9a-f]{2})/gi, decodeByte);
    return { authorization: `Basic ${btoa(login)}` };
  }
  if (isOn("HF_HUB_DISABLE_IMPLICIT_TOKEN")) return {};
  const path = pathIn("HF_TOKEN_PATH") ?? join(hubHome(), "token");
  const name = ["HF_TOKEN", "HUGGING_FACE_HUB_TOKEN"].find((name) => variable(name)?.trim());
  const token = (name ? variable(name)! : exists(path) ? readText(path) : "").trim();
  if (!token) return {};
  if (/^[!-~]+$/.test(token)) return { authorization: `Bearer ${token}`, tokenSource: name ?? path };
  // `fetch` would refuse it too, but its error would show the token.
  throw new Error(`${name ?? path} holds more than a token. Copy the token alone into it.`);
}

/** The variable that forbids requests, if one does. */
export function offlineVariable(): string | undefined {
  const name = variable("HF_HUB_OFFLINE") ? "HF_HUB_OFFLINE" : "TRANSFORMERS_OFFLINE";
  return isOn(name) ? name : undefined;
}

/** How long a connection may send nothing before it is given up. */
export function timeoutSeconds(): number {
  return Number(variable("HF_HUB_DOWNLOAD_TIMEOUT")) || 30;
}
