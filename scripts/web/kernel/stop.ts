/**
 * The stop button, for a cell that computes and never lets a message in. Memory that the page could write to needs
 * cross-origin isolation. So the page creates a blob URL and revokes it to stop the cell. Each loop checks often
 * whether that URL can still be fetched.
 */
import type * as TS from "@tslab/typescript-for-tslab";
import { interrupt, interruptSignal } from "../../../lib/core/host/mod.ts";
import type { TypeScript } from "../../kernel/cells/host.ts";
import { holderName } from "../../kernel/cells/variables.ts";
import { flush } from "./output.ts";

const POLL = "__poll__";
const POLL_EVERY_MS = 200;
/** Reading the clock costs more than one iteration of a tight loop, so up to this many polls are skipped. */
const MOST_SKIPPED = 255;

let cell: { url: string; signal: AbortSignal } | undefined;
let asked = 0;
let clock = 0;
let skipped = 0;
let toSkip = 0;

/** Starts watching a cell's blob URL. Call it with undefined once the cell has ended. */
export function watchForStop(url: string | undefined): void {
  cell = url === undefined ? undefined : { url, signal: interruptSignal() };
  asked = Date.now();
  skipped = toSkip = 0;
}

function isRevoked(url: string): boolean {
  const request = new XMLHttpRequest();
  try {
    request.open("GET", url, false);
    request.send();
    return request.status !== 200;
  } catch {
    return true;
  }
}

function poll(): void {
  if (skipped++ < toSkip || !cell) return;
  const now = Date.now();
  toSkip = now === clock ? Math.min(toSkip + 1, MOST_SKIPPED) : 0;
  skipped = 0;
  clock = now;
  if (now - asked > POLL_EVERY_MS && !cell.signal.aborted) {
    asked = now;
    flush(); // No timer can fire to do this while the loop runs.
    if (isRevoked(cell.url)) interrupt();
  }
  if (!cell.signal.aborted) return;
  toSkip = 0; // The cell may catch this, and the loop around it must then stop too.
  throw cell.signal.reason;
}

export const POLL_VARIABLES: Record<string, unknown> = { [POLL]: poll };

export function pollInLoops(ts: TypeScript): TS.TransformerFactory<TS.SourceFile> {
  const { factory } = ts;
  function withPoll(body: TS.Statement): TS.Statement {
    const callee = factory.createPropertyAccessExpression(factory.createIdentifier(holderName(POLL)), POLL);
    const call = factory.createExpressionStatement(factory.createCallExpression(callee, [], []));
    return factory.createBlock([call, body], true);
  }
  return (context) => {
    function visit(node: TS.Node): TS.Node {
      const body = ts.isIterationStatement(node, false) ? node.statement : undefined;
      const visitChild = (child: TS.Node) =>
        child === body ? withPoll(visit(child) as TS.Statement) : visit(child);
      return ts.visitEachChild(node, visitChild, context);
    }
    return (file) => visit(file) as TS.SourceFile;
  };
}
