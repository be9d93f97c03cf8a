/**
 * Attention that reads the KV cache where it lies. Both of its products are product.ts's, on float32 blocks.
 *
 * The cache is made of pages of 32 tokens. For each layer and each key-value head, a page has two parts: one block of
 * keys, whose rows are tokens, and blocks of values, whose rows are 32 of the head's numbers.
 *
 * Several pages share a slab, which holds the first part of each, then the second part of each, and so on. So a
 * head's keys are read in long runs of memory, which the processor fetches ahead.
 */
import { job } from "./jobs.ts";
import { BLOCK_ROWS, STEPS_AT_ONCE } from "./product.ts";
import { acrossLanes, advance, locals, loop, nth, params, set } from "./text.ts";

export const PAGE_TOKENS = BLOCK_ROWS;
export const SLAB_PAGES = 8;

/** Below this, e^x is taken to be 0. It changes no float32 sum, and tinier numbers are very slow on some processors. */
const NEGLIGIBLE = -60;
/** Adding this to a float32 rounds it to an integer, and leaves that integer plus 127 in the lowest bits. */
const ROUNDER = 1.5 * 2 ** 23 + 127;
/** The leading bits of ln 2. Their product with a small integer is exact. */
const LN2_HIGH = 0.693359375;

const constant = (value: number) => `(f32x4.splat (f32.const ${value}))`;

/** The Taylor series of e^rest, from the term of this power on. */
function series(power = 0, coefficient = 1): string {
  if (power === 6) return constant(coefficient);
  return `(f32x4.add ${constant(coefficient)} (f32x4.mul @rest ${
    series(power + 1, coefficient / (power + 1))
  }))`;
}

/** Replaces x with e^x, as 2^n · e^rest. */
const EXPONENTIAL = `
  ${set("rounded", `(f32x4.add (f32x4.mul @x ${constant(Math.LOG2E)}) ${constant(ROUNDER)})`)}
  ${set("n", `(f32x4.sub @rounded ${constant(ROUNDER)})`)}
  ${set("rest", `(f32x4.sub @x (f32x4.mul @n ${constant(LN2_HIGH)}))`)}
  ${set("rest", `(f32x4.sub @rest (f32x4.mul @n ${constant(Math.LN2 - LN2_HIGH)}))`)}
  ${
  set(
    "x",
    `(v128.andnot (f32x4.mul ${series()} (i32x4.shl @rounded #23)) (f32x4.lt @x ${constant(NEGLIGIBLE)}))`,
  )
}`;

const eachFour = (body: string) => loop("at", "@scores", "@end", "#16", body);

/** Turns one head's scores into weights, in place. Zeros fill them up to a multiple of four. */
const SOFTMAX = `
  (func $softmax ${params("scores count")}
    ${locals("i32", "at end")} ${locals("v128", "scale peak total x rounded n rest")}
    ${set("end", nth("@scores", "@count", "#4"))}
    ${
  set("scale", `(f32x4.div ${constant(1)} (f32x4.splat (f32.sqrt (f32.convert_i32_u ${job("headSize")}))))`)
}
    ${set("peak", "(f32x4.splat (f32.const -inf))")}
    (v128.store @end @peak)
    ${eachFour(set("peak", "(f32x4.pmax @peak (v128.load @at))"))}
    ${acrossLanes("peak", "f32x4.pmax")}
    ${
  eachFour(`
      ${set("x", "(f32x4.mul (f32x4.sub (v128.load @at) @peak) @scale)")}
      ${EXPONENTIAL}
      (v128.store @at @x)
      ${set("total", "(f32x4.add @total @x)")}`)
}
    ${acrossLanes("total", "f32x4.add")}
    ${set("scale", `(f32x4.div ${constant(1)} @total)`)}
    ${eachFour("(v128.store @at (f32x4.mul (v128.load @at) @scale))")})`;

/** Runs `body` with `block` at the start of what `offset` names in each page, and `weights` at that page's scores. */
const eachPage = (body: string) =>
  loop(
    "first",
    "#0",
    "@visible",
    `#${PAGE_TOKENS}`,
    `
    ${
      set(
        "block",
        `(i32.add @offset (i32.load ${nth("@pages", `(i32.div_u @first #${PAGE_TOKENS})`, "#4")}))`,
      )
    }
    ${set("weights", nth("@scores", "@first", "#4"))}
    ${body}`,
  );

const MIX_VALUES = `
  ${set("steps", `(i32.and (i32.add (i32.sub @visible @first) #${STEPS_AT_ONCE - 1}) #${-STEPS_AT_ONCE})`)}
  (if (i32.gt_u @steps #${PAGE_TOKENS}) (then ${set("steps", `#${PAGE_TOKENS}`)}))
  ${
  loop(
    "part",
    "#0",
    "@headBytes",
    `#${4 * BLOCK_ROWS}`,
    `
    (call $f32Block ${nth("@block", "@part", `#${PAGE_TOKENS}`)} @steps @heads
      @weights @scoreBytes (i32.add @out @part) @headBytes #1)`,
  )
}`;

/**
 * An item is one token and one key-value head, with all the query heads that share it. A token's context is two
 * words: how many tokens it may look at, and the address of its row's list of pages. The results begin as zeros.
 */
export const attentionSource = (): string => `
  ${SOFTMAX}
  (func $attentionItem ${params("item thread")}
    ${locals("i32", "token group visible pages heads head headBytes scoreBytes scores queries out offset")}
    ${locals("i32", "first block weights steps part")}
    ${set("token", `(i32.rem_u @item ${job("tokens")})`)}
    ${set("group", `(i32.div_u @item ${job("tokens")})`)}
    ${set("visible", `(i32.load ${nth(job("contexts"), "@token", "#8")})`)}
    ${set("pages", `(i32.load offset=4 ${nth(job("contexts"), "@token", "#8")})`)}
    (if (i32.eqz @visible) (then (return)))

    ${set("heads", job("headsInGroup"))}
    ${set("headBytes", job("inputBytes"))}
    ${set("scoreBytes", job("scoreBytes"))}
    ${set("scores", nth(job("scores"), "(i32.mul @thread @heads)", "@scoreBytes"))}
    ${set("head", `(i32.mul @heads ${nth("@group", "@token", job("keyValueHeads"))})`)}
    ${set("queries", nth(job("inputs"), "@head", "@headBytes"))}
    ${set("out", nth(job("results"), "@head", "@headBytes"))}

    ${
  set("offset", nth(job("layerOffset"), "@group", `(i32.mul @headBytes #${2 * SLAB_PAGES * PAGE_TOKENS})`))
}
    ${
  eachPage(
    "(call $f32Block @block (i32.div_u @headBytes #4) @heads @queries @headBytes @weights @scoreBytes #0)",
  )
}
    ${
  loop("head", "#0", "@heads", "#1", `(call $softmax ${nth("@scores", "@head", "@scoreBytes")} @visible)`)
}
    ${advance("offset", `(i32.mul @headBytes #${SLAB_PAGES * PAGE_TOKENS})`)}
    ${eachPage(MIX_VALUES)})`;
