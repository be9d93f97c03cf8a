/** `tokenwalk/serving`: compares our tokens with those that a server or a trainer really used. */
export { type ForeignTrace, readTokens } from "./foreign.ts";
export { compareTokens, type Comparison } from "./compare.ts";
export type { Difference } from "./causes.ts";
export { openServer, type Server, type ServerOptions } from "./servers.ts";
export { compareWithServer, type ServerComparison } from "./live.ts";
