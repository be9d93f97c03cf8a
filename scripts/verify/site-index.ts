/** The site's first page: the lessons, and what became of each claim. */
import type { Replay } from "./replay.ts";
import { type Claim, nothingChecked, type Results, tally } from "./results.ts";
import {
  describeRun,
  errorBox,
  escape,
  explainOutcome,
  hrefOf,
  linkTo,
  mark,
  markdown,
  note,
  type Pages,
  titleOf,
} from "./site-html.ts";

const INTRODUCTION = `<h1>tokenwalk</h1>
<p>What a chat model really receives and returns, step by step: messages → template → token IDs and masks →
generation → text. Each lesson is a notebook, shown here with the outputs of one real run.
<a href="#claims">Claims</a> check what the lessons say.</p>`;

const ABOUT_CLAIMS = `<h2 id="claims">Claims</h2>
<p>The lessons follow the facts and sample inputs of two articles in Chinese:</p>
<ul>
<li><cite lang="zh">用 Transformers 直接运行聊天模型：从 Chat Template 到编码、生成与解码</cite>
(Running a chat model directly with Transformers: from the chat template to encoding, generation and decoding)
<li><cite lang="zh">一文带你了解通义千问Chat model的Chat模版</cite> (A guide to the chat template of Qwen's chat models)
</ul>
<p>A <b>claim</b> is one statement from the first article that a program can check, such as the exact token IDs of
a prompt. It passes if this run gave the value that the article prints, or that Python's transformers gives. It
is not run if it does not apply to this model, or if its cell was left out. Open a lesson below to see its claims.</p>`;

function renderLesson(replay: Replay, pages: Pages): string {
  const { partly_run, status } = replay.outcome;
  const verdict = partly_run ? '<span class="not-run">◐ partly run</span>' : mark(status);
  return `<li>${verdict}<div>${linkTo(replay.notebook, pages)}${explainOutcome(replay, pages)}</div>`;
}

function renderClaim(claim: Claim, href: string): string {
  const value = (label: string, shown: unknown) =>
    `<dt>${label}</dt><dd>${escape(JSON.stringify(shown))}</dd>`;
  const values = claim.status === "not-run"
    ? ""
    : `<details${claim.status === "fail" ? " open" : ""}><summary class="note">Values</summary>` +
      `<dl>${value("Expected", claim.expected)}${value("Actual", claim.actual)}</dl></details>`;
  const link = `<div><a href="${href}#cell-${claim.cell}">${escape(claim.id)}</a></div>`;
  const reason = claim.reason ? `<div class="note">${escape(String(claim.reason))}</div>` : "";
  return `<li>${mark(claim.status)}<div>${escape(claim.statement ?? "")}${link}${reason}${values}</div>`;
}

/** One lesson's claims, folded unless one of them failed. */
function renderClaims({ notebook }: Replay, claims: Claim[], pages: Pages): string {
  const open = claims.some(({ status }) => status === "fail") ? " open" : "";
  const summary = `${markdown.renderInline(titleOf(notebook))} <span class="note">${tally(claims)}</span>`;
  const items = claims.map((claim) => renderClaim(claim, hrefOf(notebook, pages)));
  return `<details class="claims"${open}><summary>${summary}</summary><ul class="list">${
    items.join("\n")
  }</ul></details>`;
}

export function renderIndex(replays: Replay[], results: Results, pages: Pages): string {
  const parts = [INTRODUCTION, note(describeRun(results))];
  const fallback = results.model?.fallback;
  if (fallback) parts.push(note(`${fallback.wanted} could not be loaded: ${fallback.reason}`));
  const caveat = nothingChecked(results);
  if (caveat) parts.push(`<p><b>${escape(caveat)}</b></p>`);
  if (results.error) parts.push(errorBox(results.error));

  parts.push(
    '<h2>Lessons</h2><ul class="list">',
    ...replays.map((replay) => renderLesson(replay, pages)),
    "</ul>",
  );
  parts.push(ABOUT_CLAIMS, `<p><b>${tally(results.claims)}.</b></p>`);
  for (const [name, claims] of groupByNotebook(results.claims)) {
    parts.push(renderClaims(replays.find(({ notebook }) => notebook.name === name)!, claims, pages));
  }
  return parts.join("\n");
}

function groupByNotebook(claims: Claim[]): Map<string, Claim[]> {
  return new Map(
    claims.map(({ notebook }) => [notebook, claims.filter((claim) => claim.notebook === notebook)]),
  );
}
