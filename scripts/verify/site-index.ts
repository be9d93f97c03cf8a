/** The site's first page: the lessons by track, the map from the articles to them, and what became of each claim. */
import { readData } from "../../lib/core/hub/mod.ts";
import { ARTICLES, sectionNumbers } from "./articles.ts";
import type { Replay } from "./replay.ts";
import type { Claim, Results } from "./results.ts";
import {
  anchorOf,
  describeRun,
  errorBox,
  escape,
  explainOutcome,
  hrefOf,
  linkTo,
  mark,
  markdown,
  note,
  type Place,
  titleOf,
} from "./site-html.ts";

function renderLessons(replays: Replay[], place: Place): string {
  const items = replays.map((replay) => {
    const { partly_run, status } = replay.outcome;
    const verdict = partly_run
      ? `<span class="not-run">${place.words.partlyRun}</span>`
      : mark(status, place.words);
    return `<li>${verdict}<div>${linkTo(replay.notebook, place)}${explainOutcome(replay, place)}</div>`;
  });
  return `<ul class="list">${items.join("\n")}</ul>`;
}

/** An author may name a track of their own. Lessons without one come last. */
function renderTracks(replays: Replay[], place: Place): string[] {
  const { tracks, lessons, otherLessons } = place.words;
  const trackOf = ({ notebook }: Replay) => String(notebook.metadata.tokenwalk?.track ?? "");
  const names = new Set([...Object.keys(tracks), ...replays.map(trackOf).filter(Boolean), ""]);
  return [...names].flatMap((track) => {
    const members = replays.filter((replay) => trackOf(replay) === track);
    if (members.length === 0) return [];
    const untitled = members.length === replays.length ? lessons : otherLessons;
    const [title, about] = Object.hasOwn(tracks, track) ? tracks[track] : [escape(track) || untitled];
    return [`<h2>${title}</h2>`, about ? `<p>${about}</p>` : "", renderLessons(members, place)];
  });
}

/** Nothing, if no lesson follows an article. */
function renderMap(replays: Replay[], place: Place): string[] {
  const { language, map, aboutMap } = place.words;
  const entries = replays.flatMap(({ notebook }) =>
    (notebook.metadata.tokenwalk?.sections ?? []).map((entry) => ({ ...entry, notebook }))
  );
  if (entries.length === 0) return [];
  const parts = Object.entries(ARTICLES).flatMap(([article, { title, sections }]) => {
    const items = sectionNumbers(sections).flatMap((number) => {
      const links = entries.filter((entry) => entry.article === article && entry.section === number)
        .map(({ notebook, cell }) => {
          const href = `${hrefOf(notebook, place)}#${escape(anchorOf(cell))}`;
          return `<a href="${href}">${markdown.renderInline(titleOf(notebook))}</a>`;
        });
      const name = markdown.renderInline(`${/^\d/.test(number) ? number : ""} ${sections[number][language]}`);
      return links.length > 0 ? `<li><div>${name}</div><div>${links.join("<br>")}</div>` : [];
    });
    if (items.length === 0) return [];
    const translated = language === "en" ? note(title.en) : "";
    const list = `<ul class="list map">${items.join("\n")}</ul>`;
    return [`<h3><cite lang="zh-Hans">${escape(title.zh)}</cite></h3>`, translated, list];
  });
  return [`<h2 id="map">${map}</h2>`, `<p>${aboutMap}</p>`, ...parts];
}

function renderClaim(claim: Claim, href: string, { words }: Place): string {
  const value = (label: string, shown: unknown) =>
    `<dt>${label}</dt><dd>${escape(JSON.stringify(shown))}</dd>`;
  const values = claim.status === "not-run"
    ? ""
    : `<details${claim.status === "fail" ? " open" : ""}><summary class="note">${words.values}</summary>` +
      `<dl>${value(words.expected, claim.expected)}${value(words.actual, claim.actual)}</dl></details>`;
  // The ID of an author's own claim is its statement.
  const known = readData<Record<string, string>>(words.statements);
  const statement = Object.hasOwn(known, claim.id) ? escape(known[claim.id]) : "";
  const link = `<div><a href="${href}#cell-${claim.cell}">${escape(claim.id)}</a></div>`;
  const reason = claim.reason ? `<div class="note">${escape(String(claim.reason))}</div>` : "";
  return `<li>${mark(claim.status, words)}<div>${statement}${link}${reason}${values}</div>`;
}

/** One lesson's claims, folded unless one of them failed. */
function renderClaims({ notebook }: Replay, claims: Claim[], place: Place): string {
  const open = claims.some(({ status }) => status === "fail") ? " open" : "";
  const summary = `${markdown.renderInline(titleOf(notebook))} <span class="note">${
    place.words.tally(claims)
  }</span>`;
  const items = claims.map((claim) => renderClaim(claim, hrefOf(notebook, place), place)).join("\n");
  return `<details class="claims"${open}><summary>${summary}</summary><ul class="list">${items}</ul></details>`;
}

export function renderIndex(replays: Replay[], results: Results, place: Place): string {
  const { words } = place;
  const map = renderMap(replays, place);
  const parts = ["<h1>tokenwalk</h1>", `<p>${words.introduction}</p>`];
  if (map.length > 0) parts.push(`<p>${words.toMap}</p>`);
  parts.push(note(describeRun(results, words)));
  const fallback = results.model?.fallback;
  if (fallback) parts.push(note(words.notLoaded(fallback.wanted, fallback.reason)));
  const caveat = words.nothingChecked(results);
  if (caveat) parts.push(`<p><b>${escape(caveat)}</b></p>`);
  if (results.error) parts.push(errorBox(results.error));

  parts.push(...renderTracks(replays, place), ...map);
  parts.push(`<h2 id="claims">${words.claims}</h2>`, `<p>${words.aboutClaims}</p>`);
  const statements = readData<Record<string, string>>(words.statements);
  if (results.claims.some(({ id }) => Object.hasOwn(statements, id))) {
    parts.push(`<p>${words.aboutArticleClaims}</p>`);
  }
  parts.push(`<p><b>${words.tally(results.claims)}</b></p>`);
  for (const name of new Set(results.claims.map(({ notebook }) => notebook))) {
    const claims = results.claims.filter(({ notebook }) => notebook === name);
    parts.push(renderClaims(replays.find(({ notebook }) => notebook.name === name)!, claims, place));
  }
  return parts.join("\n");
}
