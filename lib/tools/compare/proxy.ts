/**
 * Keeps a request for a local server on this machine. If a proxy is set, Deno and Bun send it even the requests for
 * localhost, and it would then see the user's conversation and key.
 */
import { variable } from "../../core/host/environment.ts";

const LOCAL_HOST = /^(localhost|.+\.localhost|127(\.\d+){3}|0\.0\.0\.0|\[::1?\])$/;

/** The hosts that are reached without the proxy. */
export function directHosts(): string[] {
  return (variable("NO_PROXY") ?? variable("no_proxy") ?? "").split(/[\s,]+/).filter(Boolean);
}

/** The host to add to NO_PROXY, if this address is on this machine and would go through a proxy. */
export function proxiedLocalHost(address: string): string | undefined {
  const whole = address.includes("://") ? address : `http://${address}`;
  if (!URL.canParse(whole)) return undefined;
  const { protocol, hostname } = new URL(whole);
  const names = [`${protocol.slice(0, -1)}_proxy`, "all_proxy"];
  const hasProxy = names.some((name) => variable(name) ?? variable(name.toUpperCase()));
  if (!hasProxy || !LOCAL_HOST.test(hostname)) return undefined;
  const host = hostname.replace(/[[\]]/g, "");
  return directHosts().some((direct) => direct === host || direct === "*") ? undefined : host;
}

/** A library cannot change how its program's `fetch` connects, so it refuses. The commands set NO_PROXY instead. */
export function refuseProxiedLocalHost(address: string): void {
  const host = proxiedLocalHost(address);
  if (!host) return;
  throw new Error(
    `${host} is this machine, but the request would go to your proxy, with your messages and your key. ` +
      `Add ${host} to the environment variable NO_PROXY, and start the program again.`,
  );
}
