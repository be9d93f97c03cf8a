/** `tokenwalk/serving`: compares our tokens with those that a server or a trainer really used. */
export { type ForeignTrace, readTokens } from "./compare/foreign.ts";
export { compareTokens, type Comparison } from "./compare/compare.ts";
export type { Difference } from "./compare/causes.ts";
export { openServer, type Server, type ServerOptions } from "./compare/servers.ts";
export { compareWithServer, type ServerComparison } from "./compare/live.ts";
