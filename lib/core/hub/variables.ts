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

/** The `Authorization` header: the user name and password in `HF_ENDPOINT`, or else the token. */
export function hubAuthorization(): string | undefined {
  const { username, password } = endpointUrl();
  if (username || password) {
    const decodeByte = (_: string, hex: string) => String.fromCharCode(parseInt(hex, 16));
    return `Basic ${btoa(`${username}:${password}`.replace(/%([0-9a-f]{2})/gi, decodeByte))}`;
  }
  const token = hubToken();
  return token ? `Bearer ${token}` : undefined;
}

function hubToken(): string | undefined {
  if (isOn("HF_HUB_DISABLE_IMPLICIT_TOKEN")) return undefined;
  const path = pathIn("HF_TOKEN_PATH") ?? join(hubHome(), "token");
  const given = variable("HF_TOKEN")?.trim() || variable("HUGGING_FACE_HUB_TOKEN")?.trim();
  const token = given || (exists(path) ? readText(path).trim() : "");
  if (/^[!-~]*$/.test(token)) return token;
  // `fetch` would refuse it too, but its error would show the token.
  throw new Error(`${given ? "HF_TOKEN" : path} holds more than a token. Copy the token alone into it.`);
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
