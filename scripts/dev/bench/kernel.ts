/** The kernel's start beside IPython's. Jupyter's client starts both, so the Python needs `ipykernel`. */
import { kernelSpec } from "../../kernel/spec.ts";
import { type Bench, commandFor, inTurns, measure, median, warmUp } from "./measure.ts";
import { beside, figure, printTable } from "./table.ts";

const STAGES = ["Ready", "A first cell has run", "A second has imported the library"];

export async function run(bench: Bench): Promise<void> {
  const jobs = [
    {
      argv: [bench.python, "-m", "ipykernel_launcher", "-f", "{connection_file}"],
      env: {},
      cells: ["1 + 1", "from transformers import AutoTokenizer"],
    },
    { ...kernelSpec(bench.runtime), cells: ["1 + 1", 'import { loadTokenizer } from "tokenwalk";'] },
  ];
  const contenders = jobs.map((job) => () => measure<number[]>(commandFor("kernel-run.py", bench), job));
  await warmUp(contenders[0]);
  const reports = await inTurns(bench.rounds, contenders);
  const rows = STAGES.map((stage, i) => {
    const [peer, ours] = reports.map((runs) => median(runs.map((seconds) => seconds[i])));
    return [stage, figure(peer), beside(ours, peer)];
  });
  printTable(["Seconds from the start", "IPython", "tokenwalk"], rows);
}
