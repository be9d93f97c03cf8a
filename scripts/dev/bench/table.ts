/** Results as Markdown, ready for docs/performance.md. */

/** Three significant digits, or all of a larger whole number. */
export function figure(value: number): string {
  return value >= 100 ? value.toFixed(0) : value.toPrecision(3);
}

/** A figure with its ratio to the peer's. */
export function beside(value: number, peer: number): string {
  return `${figure(value)} (${(value / peer).toFixed(2)}×)`;
}

export function printTable(header: string[], rows: string[][]): void {
  const widths = header.map((_, column) =>
    Math.max(3, ...[header, ...rows].map((row) => row[column].length))
  );
  const line = (cells: string[]) =>
    `| ${cells.map((cell, column) => cell.padEnd(widths[column])).join(" | ")} |`;
  console.log(["", ...[header, widths.map((width) => "-".repeat(width)), ...rows].map(line)].join("\n"));
}
