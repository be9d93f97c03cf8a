/** Compares our tokens with those of a server or a trainer. The programs in scripts/ import from here. */
export { type AgainstReport, compareRows, type Group, type OurRow } from "./against.ts";
export { CAUSES, type Difference } from "./causes.ts";
export { checkServer, type ServerCheck } from "./check.ts";
export { findDifferences, traceOf, unseenDifferences, withDifferences } from "./compare.ts";
export { type ForeignTrace, readTokens } from "./foreign.ts";
export { compareWithServer } from "./live.ts";
export { directHosts, proxiedLocalHost } from "./proxy.ts";
export { openServer, type Server, type ServerOptions } from "./servers.ts";
