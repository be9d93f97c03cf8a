/**
 * A product of 8-bit weights and 16-bit tokens, in WebAssembly's text format. onnxruntime-web's own integer
 * product repacks the whole matrix each time, which can make it slower than float32.
 *
 * In memory:
 * - a panel is 8 rows of a matrix: their float32 scales, then weights 0 and 1 of each row, then 2 and 3, …
 * - a group is 4 tokens: their float32 scales, then the 16-bit numbers 0 and 1 of each token, then 2 and 3, …
 * - the result is float32, a row for each token
 */

export const PANEL_ROWS = 8;
export const GROUP_TOKENS = 4;
/** A row's length is rounded up to a multiple of this many pairs. */
export const PAIRS_AT_ONCE = 4;

/** The memory begins with these 32-bit words. They describe the current product, and divide it among the threads. */
export const JOB = {
  panels: 0,
  panelBytes: 1,
  panelCount: 2,
  groups: 3,
  groupBytes: 4,
  tokenCount: 5,
  result: 6,
  resultRowBytes: 7,
  shares: 8,
  sharesWaiting: 9,
  sharesDone: 10,
};
/** When this is written to `sharesWaiting`, the helper threads exit. */
export const STOP = -1;

/** How long an idle thread spins: enough to reach the next matrix product. Longer would slow a busy machine. */
const SPINS = 1_000_000;

const get = (name: string) => `(local.get $${name})`;
const address = (field: keyof typeof JOB) => `(i32.const ${4 * JOB[field]})`;
const job = (field: keyof typeof JOB) => `(i32.load ${address(field)})`;
const nth = (start: string, index: string, bytes: string) => `(i32.add ${start} (i32.mul ${index} ${bytes}))`;
const advance = (name: string, by: number) => `(local.set $${name} (i32.add ${get(name)} (i32.const ${by})))`;
const repeat = (count: number, write: (index: number) => string) =>
  Array.from({ length: count }, (_, index) => write(index)).join("\n");

const SHARES_WAITING = `(i32.atomic.load ${address("sharesWaiting")})`;

const GROUP = `(i32.const ${GROUP_TOKENS})`;
const FIRST_TOKEN = `(call $token ${get("first")})`;

/**
 * One panel times `count` tokens of a group. Each token has running sums for the upper and the lower 4 rows, in
 * registers. With four tokens, a longer loop makes V8 run out of those.
 */
function tile(count: number, pairsAtOnce: number): string {
  const eachToken = (write: (t: number) => string) => repeat(count, write);
  const index = (t: number) => `(i32.add ${get("first")} (i32.const ${t}))`;
  const everywhere = (t: number) => repeat(16, (byte) => String(4 * t + byte % 4));
  const pick = (t: number) =>
    `(local.set $pair (i8x16.shuffle ${everywhere(t)} ${get("pairs")} ${get("pairs")}))`;
  const accumulate = (half: string, t: number) =>
    `(local.set $${half}${t} (i32x4.add ${get(half + t)} (i32x4.dot_i16x8_s ${get(half)} ${get("pair")})))`;
  const pair = (p: number) => `
    (local.set $upper (v128.load8x8_s offset=${16 * p} ${get("weights")}))
    (local.set $lower (v128.load8x8_s offset=${16 * p + 8} ${get("weights")}))
    (local.set $pairs (v128.load offset=${16 + 16 * p} ${get("at")}))
    ${eachToken((t) => pick(t) + accumulate("upper", t) + accumulate("lower", t))}`;
  const store = (half: string, t: number, offset: number) => `
    (v128.store offset=${offset}
      (i32.add ${get("column")} ${nth(job("result"), index(t), job("resultRowBytes"))})
      (f32x4.mul
        (f32x4.convert_i32x4_s ${get(half + t)})
        (f32x4.mul (v128.load offset=${offset} ${get("panel")}) (v128.load32_splat offset=${
    4 * t
  } ${FIRST_TOKEN}))))`;
  return `
  (func $tile${count} (param $panel i32) (param $first i32) (param $column i32)
    (local $weights i32) (local $end i32) (local $at i32)
    (local $upper v128) (local $lower v128) (local $pairs v128) (local $pair v128)
    ${eachToken((t) => `(local $upper${t} v128) (local $lower${t} v128)`)}
    (local.set $at ${FIRST_TOKEN})
    (local.set $weights (i32.add ${get("panel")} (i32.const 32)))
    (local.set $end (i32.add ${get("panel")} ${job("panelBytes")}))
    (loop $nextPairs
      ${repeat(pairsAtOnce, pair)}
      ${advance("weights", 16 * pairsAtOnce)}
      ${advance("at", 16 * pairsAtOnce)}
      (br_if $nextPairs (i32.lt_u ${get("weights")} ${get("end")})))
    ${eachToken((t) => store("upper", t, 0) + store("lower", t, 16))})`;
}

/**
 * What round.ts does, to the floats from `from` to `end`, eight at a time. The largest magnitude is found by comparing bits,
 * in which a NaN is the largest value. So a NaN reaches the scale, and is not hidden.
 */
function rounding(): string {
  const whole = (offset: number) =>
    `(i32x4.trunc_sat_f32x4_s (f32x4.nearest (f32x4.mul (v128.load offset=${offset} ${get("from")}) ${
      get("steps")
    })))`;
  const storePair = (p: number) =>
    `(i32.store offset=${16 + 16 * p} ${get("token")} (i32x4.extract_lane ${p} ${get("pairs")}))`;
  const foldPeak = (lanes: string) =>
    `(local.set $peak (i32x4.max_s ${get("peak")} (i8x16.shuffle ${lanes} ${get("peak")} ${get("peak")})))`;
  return `
  (func (export "roundToken") (param $from i32) (param $end i32) (param $index i32) (param $limit f32)
    (local $at i32) (local $token i32) (local $peak v128) (local $steps v128) (local $pairs v128)
    (local.set $token (call $token ${get("index")}))
    (local.set $at ${get("from")})
    (loop $next
      (local.set $peak (i32x4.max_s ${get("peak")} (f32x4.abs (v128.load ${get("at")}))))
      ${advance("at", 16)}
      (br_if $next (i32.lt_u ${get("at")} ${get("end")})))
    ${foldPeak("8 9 10 11 12 13 14 15 0 1 2 3 4 5 6 7")}
    ${foldPeak("4 5 6 7 0 1 2 3 12 13 14 15 8 9 10 11")}
    (f32.store ${get("token")} (f32.div (f32x4.extract_lane 0 ${get("peak")}) ${get("limit")}))
    (local.set $steps (f32x4.div (f32x4.splat ${get("limit")}) ${get("peak")}))
    (loop $next
      (local.set $pairs (i16x8.narrow_i32x4_s ${whole(0)} ${whole(16)}))
      ${repeat(4, storePair)}
      ${advance("token", 64)}
      ${advance("from", 32)}
      (br_if $next (i32.lt_u ${get("from")} ${get("end")}))))`;
}

const firstPanel = (share: string) => `(i32.div_u (i32.mul ${share} ${job("panelCount")}) ${job("shares")})`;
const NEXT_SHARE = `(i32.add ${get("share")} (i32.const 1))`;

const SOURCE = `
(module
  (import "env" "memory" (memory 1 65536 shared))
  ${rounding()}
  ${tile(GROUP_TOKENS, 1)}
  ${tile(1, PAIRS_AT_ONCE)}

  ;; Where a token's scale is. Each of its pairs follows 16 bytes further on.
  (func $token (param $index i32) (result i32)
    (i32.add
      ${nth(job("groups"), `(i32.div_u ${get("index")} ${GROUP})`, job("groupBytes"))}
      (i32.mul (i32.rem_u ${get("index")} ${GROUP}) (i32.const 4))))

  ;; One panel times every token: four at a time, then the rest.
  (func $multiplyPanel (param $index i32) (local $panel i32) (local $column i32) (local $token i32)
    (local.set $panel ${nth(job("panels"), get("index"), job("panelBytes"))})
    (local.set $column (i32.mul ${get("index")} (i32.const ${4 * PANEL_ROWS})))
    (loop $next
      (if (i32.ge_u (i32.sub ${job("tokenCount")} ${get("token")}) ${GROUP})
        (then (call $tile4 ${get("panel")} ${get("token")} ${get("column")}) ${advance("token", 4)})
        (else (call $tile1 ${get("panel")} ${get("token")} ${get("column")}) ${advance("token", 1)}))
      (br_if $next (i32.lt_u ${get("token")} ${job("tokenCount")}))))

  ;; Takes shares until none waits. The job is read only with a share in hand, so it cannot change meanwhile.
  ;; They go in the order of their addresses: backwards, the processor fetches memory half as fast.
  (func $work (export "work") (local $waiting i32) (local $share i32) (local $panel i32)
    (loop $next
      (local.set $waiting ${SHARES_WAITING})
      (if (i32.le_s ${get("waiting")} (i32.const 0)) (then (return)))
      (br_if $next (i32.ne ${get("waiting")}
        (i32.atomic.rmw.cmpxchg ${address("sharesWaiting")} ${get("waiting")} (i32.sub ${
  get("waiting")
} (i32.const 1)))))
      (local.set $share (i32.sub ${job("shares")} ${get("waiting")}))
      (local.set $panel ${firstPanel(get("share"))})
      (loop $nextPanel
        (call $multiplyPanel ${get("panel")})
        ${advance("panel", 1)}
        (br_if $nextPanel (i32.lt_u ${get("panel")} ${firstPanel(NEXT_SHARE)})))
      (drop (i32.atomic.rmw.add ${address("sharesDone")} (i32.const 1)))
      (br $next)))

  ;; All that a helper thread does.
  (func (export "help") (local $spins i32)
    (loop $next
      (call $work)
      (local.set $spins (i32.const ${SPINS}))
      (loop $spin
        ${advance("spins", -1)}
        (br_if $spin (select ${get("spins")} (i32.const 0) (i32.eqz ${SHARES_WAITING}))))
      (drop (memory.atomic.wait32 ${address("sharesWaiting")} (i32.const 0) (i64.const -1)))
      (br_if $next (i32.ne ${SHARES_WAITING} (i32.const ${STOP}))))))`;

export interface Kernel {
  work(): void;
  roundToken(from: number, end: number, index: number, limit: number): void;
}

export async function compileKernel(): Promise<WebAssembly.Module> {
  const { default: assemble } = await import("watr/compile");
  return WebAssembly.compile(assemble(SOURCE));
}
