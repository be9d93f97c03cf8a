/**
 * Runs a call that is expected to fail, and gives its error as a value. A call that succeeds gives its result.
 *
 * @example
 * ```ts
 * import assert from "node:assert/strict";
 * import { attempt } from "tokenwalk";
 *
 * assert.ok(attempt(() => JSON.parse("[1,")) instanceof SyntaxError);
 * assert.deepEqual(attempt(() => JSON.parse("[1]")), [1]);
 * ```
 */
export function attempt<T>(call: () => T): T | Error {
  try {
    return call();
  } catch (error) {
    return error as Error;
  }
}
