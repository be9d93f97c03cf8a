/** The distribution of the rows' lengths. Each function takes every length with its number of rows, in order. */
import type { Bin } from "./report.ts";

/** The edges 16, 24, 32, 48, 64, … keep a long tail in view. The maximum length is an edge too. */
export function lengthBins(lengths: [length: number, rows: number][], limit: number | null): Bin[] {
  const longest = lengths.at(-1)?.[0] ?? 0;
  const edges = [16];
  while (edges.at(-1)! < longest) {
    const edge = edges.at(-1)!;
    edges.push(edge % 3 === 0 ? edge * 4 / 3 : edge * 3 / 2);
  }
  if (limit !== null && limit < edges.at(-1)! && !edges.includes(limit)) edges.push(limit);
  edges.sort((a, b) => a - b);
  const bins = edges.map((to, i): Bin => ({ from: edges[i - 1] ?? 0, to, rows: 0 }));
  for (const [length, rows] of lengths) bins.find(({ to }) => length <= to)!.rows += rows;
  while (bins.at(-1)?.rows === 0) bins.pop();
  const firstFilled = bins.findIndex(({ rows }) => rows > 0);
  return firstFilled < 0 ? [] : bins.slice(firstFilled);
}

/** The length that this share of the rows do not exceed. */
export function quantile(lengths: [length: number, rows: number][], share: number): number {
  let left = share * lengths.reduce((sum, [, rows]) => sum + rows, 0);
  for (const [length, rows] of lengths) {
    left -= rows;
    if (left <= 0) return length;
  }
  return 0;
}
