/** `doctor`'s checks of proxy and certificate settings. They read only environment variables. */
import { exists, variable } from "../../../lib/core/host/mod.ts";
import type { Runtime } from "../../kernel/spec.ts";

/** A note does not stop the lessons. It says what will happen later, or what to choose. */
export type Finding = [level: "ok" | "note" | "FAIL", text: string];

const PROXY_VARIABLES = ["HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy"];

/** Only the variable is named, since its value may hold a password. */
export function checkProxy(runtime: Runtime, version: string): Finding {
  const name = PROXY_VARIABLES.find((name) => variable(name));
  if (!name) return ["ok", "none; if your network needs one, set HTTPS_PROXY"];
  if (runtime === "node") {
    const [major, minor] = version.split(".").map(Number);
    const canUseProxy = major >= 24 || (major === 22 && minor >= 21);
    if (!canUseProxy) {
      return ["note", `node ${version} ignores ${name}. Download with Deno or Bun, or use --kit.`];
    }
    const isTold = variable("NODE_USE_ENV_PROXY") === "1" ||
      variable("NODE_OPTIONS")?.includes("--use-env-proxy");
    if (!isTold) return ["note", `node ignores ${name} until you set NODE_USE_ENV_PROXY=1.`];
  }
  if (name.toUpperCase() === "HTTP_PROXY") {
    return ["note", `${name} is set, but the hub is reached by HTTPS. Set HTTPS_PROXY too.`];
  }
  return ["ok", `downloads go through ${name}`];
}

/** A network that inspects HTTPS has a certificate of its own, which the system knows and a runtime does not. */
export function checkTrust(runtime: Runtime): Finding {
  const names = runtime === "deno" ? ["DENO_CERT", "NODE_EXTRA_CA_CERTS"] : ["NODE_EXTRA_CA_CERTS"];
  const given = names.filter((name) => variable(name));
  const lost = given.find((name) => !exists(variable(name)!));
  if (lost) {
    return ["note", `${lost} names ${variable(lost)}, which is not there. Give it the certificate's file.`];
  }
  if (runtime === "deno" && variable("DENO_TLS_CA_STORE")?.includes("system")) {
    given.push("DENO_TLS_CA_STORE");
  }
  if (given.length) return ["ok", `certificates from ${given.join(" and ")}`];
  const remedy = runtime === "deno"
    ? "DENO_TLS_CA_STORE=system,mozilla"
    : "NODE_EXTRA_CA_CERTS to your network's own";
  return ["ok", `${runtime}'s own certificates; after a certificate error, set ${remedy}`];
}
