/** Function calls between a thread and its worker, in both directions. birpc matches each answer to its call. */
import { createBirpc } from "birpc";

/** How messages reach the other thread, and how its messages arrive. */
export interface Channel {
  post(message: unknown): void;
  on(listener: (message: unknown) => void): void;
}

type Arguments<F> = F extends (...args: infer A) => unknown ? A : never;
type Result<F> = F extends (...args: never) => infer R ? Awaited<R> : never;

/** The other thread, which offers `Functions`. It receives the calls in the order in which they were made. */
export interface Remote<Functions> {
  call<Name extends keyof Functions>(
    name: Name,
    ...args: Arguments<Functions[Name]>
  ): Promise<Result<Functions[Name]>>;
  /** Calls a function without waiting for it. The message leaves at once, even if this thread stays busy. */
  notify<Name extends keyof Functions>(name: Name, ...args: Arguments<Functions[Name]>): void;
  /** Fails the calls under way, and all later ones, with `reason`. */
  close(reason: unknown): void;
}

/** Offers `functions` to the other thread, and gives the means to call that thread's own. */
export function connect<Functions>(channel: Channel, functions: object = {}): Remote<Functions> {
  const rpc = createBirpc(functions, {
    post: channel.post,
    // If this returned a value, birpc would wait for it before it sent the first call.
    on: (listener) => void channel.on(listener),
    timeout: -1,
    // When a result cannot be cloned, send that error to the caller, who would otherwise wait forever.
    onGeneralError: (_error, answeredFunction) => answeredFunction !== undefined,
  });
  let closed: { reason: unknown } | undefined;
  return {
    call: (name, ...args) =>
      closed ? Promise.reject(closed.reason) : rpc.$callRaw({ method: String(name), args }) as Promise<never>,
    notify: (name, ...args) => void rpc.$callRaw({ method: String(name), args, event: true }),
    close(reason) {
      closed ??= { reason };
      rpc.$rejectPendingCalls(({ reject }) => reject(reason));
    },
  };
}

/** A web worker, or the global scope inside one. */
interface WebPort {
  postMessage(message: unknown): void;
  addEventListener(type: "message", listener: (event: { data: unknown }) => void): void;
}

export function webChannel(port: WebPort): Channel {
  return {
    post: (message) => port.postMessage(message),
    on: (listener) => port.addEventListener("message", ({ data }) => listener(data)),
  };
}
