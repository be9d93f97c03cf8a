/**
 * The product of a matrix and some tokens. Weights stay as narrow as they are stored, and are widened in registers.
 *
 * A matrix is cut into blocks of 32 rows, and a block is stored column by column, so that it is read as one run of
 * memory. One step of the product takes 32 bits of each token: a float32, or for 8-bit weights two 16-bit integers.
 * Every sum runs from the first column to the last. So a token's result is the same, bit for bit, whichever
 * thread computes it and whichever tokens stand beside it.
 */
import { job } from "./jobs.ts";
import { acrossLanes, advance, locals, loop, nth, params, repeat, set } from "./text.ts";

export const BLOCK_ROWS = 32;
/** The number of steps is a multiple of this. */
export const STEPS_AT_ONCE = 4;
/**
 * A block begins with these, at these byte offsets: each row's scale, if it has 8 bits; where its matrix begins
 * among those of the job; where the block begins in its matrix; and the matrix's height. The last three count rows.
 */
export const HEADER = { scales: 0, matrixStart: 128, blockStart: 132, height: 136, bytes: 192 };

const floats = (sum: string, weights: string, x: string) => `(f32x4.add ${sum} (f32x4.mul ${weights} ${x}))`;

/** A panel is 8 rows. `widen` loads one step of it, which has `bytes` bytes, into the locals `low` and `high`. */
export const FORMATS = {
  f32: {
    bytes: 32,
    widen: (at: number) =>
      set("low", `(v128.load offset=${at} @column)`) + set("high", `(v128.load offset=${at + 16} @column)`),
    multiplyAdd: floats,
  },
  // A bf16 is the upper half of a float32. Each 32-bit lane holds one of the first four rows and one of the last.
  bf16: {
    bytes: 16,
    widen: (at: number) =>
      set("high", `(v128.load offset=${at} @column)`) + set("low", "(i32x4.shl @high #16)") +
      set("high", "(v128.and @high @upperHalves)"),
    multiplyAdd: floats,
  },
  q8: {
    bytes: 16,
    widen: (at: number) =>
      set("low", `(v128.load8x8_s offset=${at} @column)`) +
      set("high", `(v128.load8x8_s offset=${at + 8} @column)`),
    multiplyAdd: (sum: string, weights: string, x: string) =>
      `(i32x4.add ${sum} (i32x4.dot_i16x8_s ${weights} ${x}))`,
  },
};

export type Format = keyof typeof FORMATS;

/**
 * One block times up to four tokens, a few panels at a time: as many as give eight running sums, which is what the
 * registers hold. With `resume`, the sums go on from what is in `out`.
 */
function tile(format: Format, tokens: number): string {
  const { bytes, widen, multiplyAdd } = FORMATS[format];
  const panels = Math.floor(4 / tokens);
  const stepBytes = 4 * bytes;
  const eachSum = (write: (sum: string, place: string) => string) =>
    repeat(
      tokens,
      (token) =>
        repeat(2 * panels, (half) =>
          write(`sum${token}_${half}`, `offset=${16 * half} ${nth("@out", `#${token}`, "@outBytes")}`)),
    );
  const add = (token: number, half: number, weights: string) =>
    set(`sum${token}_${half}`, multiplyAdd(`@sum${token}_${half}`, weights, `@value${token}`));
  const oneStep = (step: number) =>
    repeat(panels, (panel) =>
      widen(step * stepBytes + panel * bytes) + repeat(tokens, (token) => `
        ${panel === 0 ? set(`value${token}`, `(v128.load32_splat offset=${4 * step} @x${token})`) : ""}
        ${add(token, 2 * panel, "@low")} ${add(token, 2 * panel + 1, "@high")}`));
  const allSteps = loop(
    "column",
    "@first",
    "@end",
    `#${STEPS_AT_ONCE * stepBytes}`,
    `
    ${repeat(STEPS_AT_ONCE, oneStep)}
    ${repeat(tokens, (token) => advance(`x${token}`, `#${4 * STEPS_AT_ONCE}`))}`,
  );
  return `
  (func $${format}Tile${tokens} ${params("block steps x xBytes out outBytes resume")}
    ${locals("i32", "first column end")} ${locals("v128", "low high upperHalves")}
    ${repeat(tokens, (token) => locals("i32", `x${token}`) + locals("v128", `value${token}`))}
    ${eachSum((sum) => locals("v128", sum))}
    ;; V8 would build a constant anew at every use.
    ${set("upperHalves", "(i32x4.splat (global.get $upperHalf))")}
    ${set("end", nth("@block", "@steps", `#${stepBytes}`))}
    ${
    loop(
      "first",
      "@block",
      `(i32.add @block #${stepBytes})`,
      `#${panels * bytes}`,
      `
      (if @resume
        (then ${eachSum((sum, place) => set(sum, `(v128.load ${place})`))})
        (else ${eachSum((sum) => set(sum, "(v128.const i32x4 0 0 0 0)"))}))
      ${repeat(tokens, (token) => set(`x${token}`, nth("@x", `#${token}`, "@xBytes")))}
      ${allSteps}
      ${eachSum((sum, place) => `(v128.store ${place} @${sum})`)}
      ${advance("out", `#${32 * panels}`)}`,
    )
  })`;
}

/** One block times any number of tokens, whose inputs and results lie `xBytes` and `outBytes` apart. */
function block(format: Format): string {
  const call = (tokens: number) =>
    `(call $${format}Tile${tokens} @block @steps @x @xBytes @out @outBytes @resume)`;
  return `
  ${repeat(4, (index) => tile(format, index + 1))}
  (func $${format}Block ${params("block steps tokens x xBytes out outBytes resume")}
    (loop $next
      ${
    repeat(4, (tokens) => `(if (i32.eq @tokens #${tokens}) (then ${tokens ? call(tokens) : ""} (return)))`)
  }
      ${call(4)}
      ${set("x", nth("@x", "#4", "@xBytes"))}
      ${set("out", nth("@out", "#4", "@outBytes"))}
      ${advance("tokens", "#-4")}
      (br $next)))`;
}

/** Turns a block's integer sums into floats, by each row's scale and each token's. */
const APPLY_SCALES = loop(
  "token",
  "#0",
  job("tokens"),
  "#1",
  `
  ${set("scale", `(v128.load32_splat ${nth(job("tokenScales"), "@token", "#4")})`)}
  ${
    repeat(BLOCK_ROWS / 4, (index) => `
    (v128.store offset=${16 * index} @out (f32x4.mul
      (f32x4.convert_i32x4_s (v128.load offset=${16 * index} @out))
      (f32x4.mul (v128.load offset=${HEADER.scales + 16 * index} @block) @scale)))`)
  }
  ${advance("out", "@outBytes")}`,
);

/** An item of a product is one block. The results come matrix after matrix, each with a row for every token. */
function item(format: Format): string {
  const header = (field: keyof typeof HEADER) => `(i32.load offset=${HEADER[field]} @block)`;
  return `
  (func $${format}Item ${params("item thread")} ${
    locals("i32", "block out outBytes token")
  } (local $scale v128)
    ${set("block", nth(job("blocks"), "@item", job("blockBytes")))}
    ${set("out", nth(job("results"), nth(header("blockStart"), header("matrixStart"), job("tokens")), "#4"))}
    ${set("outBytes", `(i32.mul ${header("height")} #4)`)}
    (call $${format}Block (i32.add @block #${HEADER.bytes}) ${job("steps")} ${job("tokens")}
      ${job("inputs")} ${job("inputBytes")} @out @outBytes #0)
    ${format === "q8" ? APPLY_SCALES : ""})`;
}

/**
 * Rounds the floats from `from` to `end` to 16-bit integers within ±`limit`, in place, and gives their scale. The
 * largest magnitude is found by comparing bits, in which a NaN is the largest value. So a NaN reaches the scale.
 */
function rounding(): string {
  const whole = (offset: number) =>
    `(i32x4.trunc_sat_f32x4_s (f32x4.nearest (f32x4.mul (v128.load offset=${offset} @at) @steps)))`;
  return `
  (func (export "roundToken") ${params("from end")} (param $limit f32) (result f32)
    (local $at i32) ${locals("v128", "peak steps")}
    ${loop("at", "@from", "@end", "#16", set("peak", "(i32x4.max_s @peak (f32x4.abs (v128.load @at)))"))}
    ${acrossLanes("peak", "i32x4.max_s")}
    ${set("steps", "(f32x4.div (f32x4.splat @limit) @peak)")}
    ${
    loop(
      "at",
      "@from",
      "@end",
      "#32",
      `
      (v128.store @from (i16x8.narrow_i32x4_s ${whole(0)} ${whole(16)}))
      ${advance("from", "#16")}`,
    )
  }
    (f32.div (f32x4.extract_lane 0 @peak) @limit))`;
}

export const productSource = (): string => `
  (global $upperHalf (mut i32) #-65536)
  ${(Object.keys(FORMATS) as Format[]).map((format) => block(format) + item(format)).join("")}
  ${rounding()}`;
