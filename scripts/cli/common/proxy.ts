/** Lets `--server` reach a server on this machine directly, whatever proxy is set. */
import process from "node:process";
import { directHosts, proxiedLocalHost } from "../../../lib/tools/compare/mod.ts";

/** Call this before the first download, because Deno reads NO_PROXY only once. */
export function bypassProxyFor(server: string | undefined): void {
  const host = server && proxiedLocalHost(server);
  if (host) process.env.NO_PROXY = process.env.no_proxy = [...directHosts(), host].join(",");
}
