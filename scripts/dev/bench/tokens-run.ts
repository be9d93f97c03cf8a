/** One run of tokenwalk for tokens.ts. */
import { readFileSync } from "node:fs";
import process from "node:process";
import { applyChatTemplate, audit, loadTokenizer, type Message, parseJson } from "../../../lib/mod.ts";

const job = JSON.parse(process.argv.at(-1)!);
const tokenizer = await loadTokenizer(job.folder);
const lines = job.way === "audit" ? [] : readFileSync(job.file, "utf8").trimEnd().split("\n");
const rows = lines.map((line) => parseJson<{ messages: Message[]; tools?: object[] }>(line));

const cpu = process.cpuUsage();
const wall = performance.now();
let tokens = 0;
let checksum = 0;
if (job.way === "audit") tokens = (await audit(tokenizer, job.file, job.options)).tokens;
for (const { messages, tools } of rows) {
  const { input_ids } = applyChatTemplate(tokenizer, messages, {
    tools,
    tokenizer_kwargs: { verbose: false },
  });
  tokens += input_ids.length;
  checksum += input_ids.reduce((sum, id) => sum + id, 0);
}
const { user, system } = process.cpuUsage(cpu);
console.log(JSON.stringify({
  cpu_ms: (user + system) / 1000,
  wall_ms: performance.now() - wall,
  total_ms: Date.now() - job.launched,
  tokens,
  checksum,
  peak_bytes: process.resourceUsage().maxRSS * 1024,
}));
