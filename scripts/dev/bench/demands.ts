/** How SmolLM2's decoding holds up after a long text, on a batch, and beside a second process. */
import { checkSameIds, type Contender, type Report, stepRate, task, type Timing } from "./contenders.ts";
import { LLAMA, llamaRates } from "./llama.ts";
import { beside, figure, printTable } from "./table.ts";

const ROWS = 8;
const WARM_UP = task(32, 16);
const SHORT = task(32, 48);
const LONG = task(2048, 32);
const BATCH = task(32, 24, ROWS);

const mean = (values: number[]) => values.reduce((a, b) => a + b) / values.length;

/** The mean rate of two processes, over the time in which both were at their last task. */
function rateTogether(reports: Report[]): number {
  const timings = reports.map(({ timings }) => timings.at(-1)!);
  const start = Math.max(...timings.map(({ times }) => times[1]));
  const end = Math.min(...timings.map(({ times }) => times.at(-1)!));
  if (end <= start) {
    throw new Error("The two processes did not decode at the same time. Run the benchmark again.");
  }
  const stepsInside = ({ times }: Timing) => times.filter((time) => time > start && time <= end).length;
  return 1000 * mean(timings.map(stepsInside)) / (end - start);
}

/** Each rate is shown beside the same program's rate after a short prompt. */
export async function compareDemands(contenders: Contender[], gguf: string): Promise<void> {
  const rows: string[][] = [];
  const addRow = (name: string, short: number, others: number[]) =>
    rows.push([name, figure(short), ...others.map((rate) => beside(rate, short))]);

  const reports: Report[] = [];
  for (const { name, run } of contenders) {
    const report = await run([WARM_UP, SHORT, LONG, BATCH, SHORT]);
    reports.push(report);
    const [, before, long, batch, after] = report.timings.map(stepRate);
    const short = mean([before, after]);
    // As many tokens as take two seconds alone, so that the two overlap even if one starts late.
    const pair = await Promise.all([0, 1].map(() => run([WARM_UP, task(32, Math.ceil(2 * short) + 2)])));
    addRow(name, short, [long, ROWS * batch, rateTogether(pair)]);
  }
  checkSameIds(contenders, reports);

  const llama = async (work = SHORT) => (await llamaRates(gguf, work)).decode;
  addRow(LLAMA, await llama(), [
    await llama(LONG),
    await llama(BATCH),
    mean(await Promise.all([llama(), llama()])),
  ]);
  printTable(
    [
      "Decode, tokens/s, one round",
      "After 32 tokens",
      "After 2,048",
      `A batch of ${ROWS}`,
      "Each of two processes",
    ],
    rows,
  );
}
