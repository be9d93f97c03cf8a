// A column that holds input for the model either reaches the prompt, or is a finding.
import assert from "node:assert/strict";
import { test } from "node:test";
import { assistant, system, user } from "../../support/chat.ts";
import { auditRows } from "../support.ts";

const [ask, answer] = [user("Name a knot."), assistant("The bowline.")];
const messages = [ask, answer];
const LOST = "Tie it tight.";
const tool = (name) => ({ name, parameters: { type: "object" } });

async function losses(row, options) {
  const { findings } = await auditRows([row], options);
  return findings.filter(({ rule }) => rule === "column-dropped").map(({ message }) => message);
}

test("each known column that is not read is named", async () => {
  const cases = [
    ["system", { messages: [system("Be brief."), ...messages], system: LOST }],
    ["system_prompt", { prompt: [ask], completion: [answer], System_Prompt: LOST }],
    ["documents", { messages, documents: LOST }],
    ["documents", { messages, documents: [LOST, { text: "Knots." }] }],
    ["context", { instruction: "Name a knot.", input: "For a boat.", context: LOST, output: "The bowline." }],
    ["history", { prompt: "Name a knot.", completion: "The bowline.", history: [[LOST, "I will."]] }],
    ["response", { messages, response: LOST }],
    ["conversations", { messages, conversations: [{ from: "human", value: LOST }] }],
    ["functions", { messages, tools: [tool("tide")], functions: [tool(LOST)] }],
    ["input", { prompt: [ask], chosen: [answer], rejected: [assistant("No.")], input: LOST }],
    ["system", { prompt: "Q:", completion: " A", system: LOST }, { no_template: true }],
  ];
  for (const [column, row, options] of cases) {
    const [message = ""] = await losses(row, options);
    assert.ok(message.includes(`column ${column} holds "${LOST}"`), `${JSON.stringify(row)}: ${message}`);
  }
});

test("a column that is read, empty, repeated in the messages, or no input is no finding", async () => {
  const rows = [
    { messages, system: LOST },
    { messages: [system(LOST), ...messages], system: LOST },
    { messages, system: "", documents: [], tools: null, history: "[]", context: " " },
    { messages, prompt: ask.content, id: "7", source: LOST },
    { instruction: "Name a knot.", context: LOST, response: "The bowline." },
    { chosen: messages, rejected: [ask, assistant("No.")], messages, prompt: ask.content },
    { messages, functions: [tool("tide")] },
  ];
  for (const row of rows) assert.deepEqual(await losses(row), [], JSON.stringify(row));
});
