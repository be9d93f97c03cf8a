/**
 * How threads share work. A job is a number of items, described by the 32-bit words at the start of the memory.
 * Every thread takes items until none is left, so a job is finished even if no helper thread ever runs.
 */
import { advance, locals, loop, params, set } from "./text.ts";

/** The index of each word. The counters have cache lines of their own, because threads watch them. */
export const JOB = {
  /** An index into `TASKS`. */
  task: 0,
  tokens: 1,
  inputs: 2,
  results: 3,
  /** The bytes of one token's input to a product, or of one head's query. */
  inputBytes: 4,
  // For a product:
  blocks: 5,
  blockBytes: 6,
  steps: 7,
  tokenScales: 8,
  // For attention:
  contexts: 9,
  layerOffset: 10,
  keyValueHeads: 11,
  headsInGroup: 12,
  scores: 13,
  scoreBytes: 14,
  headSize: 15,

  items: 16,
  threads: 17,
  helpersStarted: 18,
  itemsWaiting: 32,
  itemsUnfinished: 48,
};

/** The functions that do one item. Each gets the item's index and the thread's. */
export const TASKS = ["f32", "bf16", "q8", "attention"] as const;

/**
 * How often a thread looks for news before it sleeps: about 50 microseconds, which is enough to reach the next
 * product. Spinning for longer would take the processor from another program.
 */
const SPINS = 150_000;

const address = (field: keyof typeof JOB) => `#${4 * JOB[field]}`;
export const job = (field: keyof typeof JOB): string => `(i32.load ${address(field)})`;

const WAITING = `(i32.atomic.load ${address("itemsWaiting")})`;

const spinWhile = (condition: string) => `
  ${set("spins", `#${SPINS}`)}
  (loop $spin ${advance("spins", "#-1")} (br_if $spin (select @spins #0 ${condition})))`;

export const jobSource = (): string => `
  (type $task (func (param i32 i32)))
  (table funcref (elem ${TASKS.map((task) => `$${task}Item`).join(" ")}))

  ;; Shares get smaller towards the end: long runs of memory are read fastest, and short ones end together.
  ;; The job is read only with a share in hand, so it cannot change meanwhile.
  (func $takeShares ${params("thread")} ${locals("i32", "waiting share item end")}
    (loop $nextShare
      ${set("waiting", WAITING)}
      (if (i32.eqz @waiting) (then (return)))
      ${set("share", `(i32.add #1 (i32.div_u @waiting (i32.mul #2 ${job("threads")})))`)}
      (br_if $nextShare (i32.ne @waiting
        (i32.atomic.rmw.cmpxchg ${address("itemsWaiting")} @waiting (i32.sub @waiting @share))))
      ${set("item", `(i32.sub ${job("items")} @waiting)`)}
      ${set("end", "(i32.add @item @share)")}
      ${loop("item", "@item", "@end", "#1", `(call_indirect (type $task) @item @thread ${job("task")})`)}
      (if (i32.eq @share (i32.atomic.rmw.sub ${address("itemsUnfinished")} @share))
        (then (if @thread (then (drop (memory.atomic.notify ${address("itemsUnfinished")} #1))))))
      (br $nextShare)))

  ;; The calling thread's part. A helper may still be at its last share when this returns.
  (func (export "work") ${locals("i32", "spins")}
    (call $takeShares #0)
    ${spinWhile(`(i32.atomic.load ${address("itemsUnfinished")})`)})

  (func $helpOnce ${params("thread")} ${locals("i32", "spins")}
    (call $takeShares @thread)
    ${spinWhile(`(i32.eqz ${WAITING})`)}
    (if (i32.eqz @spins) (then (drop (memory.atomic.wait32 ${address("itemsWaiting")} #0 (i64.const -1))))))

  ;; All that a helper thread does. Engines do not optimise a function that never returns, so it only calls one.
  (func (export "help") ${locals("i32", "thread")}
    ${set("thread", `(i32.add #1 (i32.atomic.rmw.add ${address("helpersStarted")} #1))`)}
    (loop $forever (call $helpOnce @thread) (br $forever)))`;
