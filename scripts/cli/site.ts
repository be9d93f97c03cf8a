/** `tokenwalk site`: the whole workshop as a static folder, and a server for it. */
import { existsSync, statSync } from "node:fs";
import { networkInterfaces } from "node:os";
import { dirname, join, resolve } from "node:path";
import process from "node:process";
import { checkValue, isFolder, writeAtomic } from "../../lib/core/host/mod.ts";
import { withFolderLock } from "../files.ts";
import { PINNED } from "../../lib/core/hub/mod.ts";
import { listFiles } from "../paths.ts";
import {
  chooseNotebooks,
  courseOf,
  describeLeftOut,
  LANGUAGE_FLAG,
  lessonsFolder,
  listCourseFiles,
  nameIn,
  readLanguage,
  withTranslations,
} from "../verify/course.ts";
import type { Notebook } from "../verify/notebook.ts";
import { replayTranslation } from "../verify/translation.ts";
import { reportSummary, say } from "../verify/report.ts";
import { readRunSettings, replayAll } from "../verify/run.ts";
import { type Edition, writeSite } from "../verify/site.ts";
import { followSiteFiles, installSite, isComplete, siteFiles } from "../web/build/install.ts";
import { plainJupyterLite, writeJupyterLite } from "../web/build/jupyterlite.ts";
import { findModels, type LocalModel, writeModels } from "../web/build/models.ts";
import { writeApp } from "../web/build/site.ts";
import { isWeights } from "../web/manifest.ts";
import { serveSite } from "../web/serve.ts";
import type { Flags, Syntax } from "./common/command.ts";
import { checkKit, kitVariables, readManifest } from "../kernel/kit-manifest.ts";

export const SYNTAX = {
  operands: ["DIR", "[NOTEBOOK…]"],
  about:
    `Writes the workshop into DIR as a static site: the playground, the lessons as pages, and JupyterLite to
    run them. The pages show a replay, as verify makes it. A NOTEBOOK is as for verify.`,
  flags: {
    model: {
      value: "MODEL",
      multiple: true,
      help: "Put this model into the site: qwen3, smollm2, a hub ID or a folder. The lessons use the first",
    },
    kit: {
      value: "DIR",
      help: "Put a kit's models into the site, which then asks no other host for anything",
    },
    "skip-generation": { help: "Leave the weights out of the site and out of the replay" },
    language: { ...LANGUAGE_FLAG, help: "Write only one edition: en or zh (default: both)" },
    serve: { help: "Serve the site. If DIR holds one, and nothing else is asked for, it is served as it is" },
    host: {
      value: "ADDRESS",
      help: "Serve on this address, such as 0.0.0.0 for the whole network (default: loopback)",
    },
    port: { value: "N", help: "Serve on this port (default: 8000)" },
  },
  exit: "0 if the site was written and its lessons passed, 1 if a lesson failed",
} as const satisfies Syntax;

type SiteFlags = Flags<typeof SYNTAX>;

const SECONDS_FOR_A_CELL = 900;
const GITHUB_PAGES_BYTES = 1e9;
const PARTS = ["app", "jupyter", "lessons", "models", "index.html", "site.json"];

function checkFlags({ serve, host, port, model = [] }: SiteFlags, folder: string): void {
  checkValue("DIR", folder, {
    accepts: () => folder !== "" && (!existsSync(folder) || isFolder(folder)),
    remedy: "a folder",
  });
  const holdsSite = siteFiles(resolve(folder)).length > 0;
  const inTheWay = holdsSite ? undefined : PARTS.find((name) => existsSync(join(folder, name)));
  if (inTheWay) {
    throw new Error(`${folder} has its own ${inTheWay}, which the site would replace. Give a new folder.`);
  }
  for (const name of model) {
    checkValue("--model", name, { accepts: Boolean, remedy: "qwen3, smollm2, a hub ID or a folder" });
  }
  if (!serve && (host ?? port) !== undefined) throw new Error("--host and --port need --serve. Add it.");
  if (host !== undefined) {
    checkValue("--host", host, { accepts: Boolean, remedy: "an address, such as 0.0.0.0" });
  }
  if (port !== undefined) {
    checkValue("--port", port, {
      accepts: () => /^\d+$/.test(port) && Number(port) < 65536,
      remedy: "a number up to 65535",
    });
  }
}

/** The models named by --model come first. With a kit, they are taken from the kit if it has them. */
async function gatherModels({ model = [], kit, "skip-generation": skip }: SiteFlags): Promise<LocalModel[]> {
  if (kit === undefined) return await findModels(model.map((source) => ({ source, weights: !skip })));
  const faults = await checkKit(kit);
  if (faults.length) throw new Error(`${kit}: ${faults.join(" ")} Copy the kit again.`);
  Object.assign(process.env, kitVariables(kit));
  const { models, files } = readManifest(kit);
  const inKit = models.map(({ source, folder, revision }) => {
    const isOwn = (path: string) => path.includes(folder ? `${folder}/` : `/snapshots/${revision}/`);
    const weights = !skip && Object.keys(files).some((path) => isOwn(path) && isWeights(path));
    return { source: source ?? resolve(kit, folder!), weights };
  });
  const named = model.map((source) =>
    inKit.find((held) => held.source === source) ?? { source, weights: !skip }
  );
  return await findModels([...named, ...inKit]);
}

function checkNames(notebooks: Notebook[]): void {
  const invalid = notebooks.find(({ name }) => /[#?%:]/.test(name));
  if (invalid) {
    throw new Error(`JupyterLite cannot open ${invalid.name}. Rename it, with none of # ? % and :.`);
  }
}

/** In a workspace of its own, a lesson starts no kernels for the tabs of earlier ones. */
function linkToJupyter({ path }: Notebook): string {
  const name = nameIn(courseOf(dirname(path)), path);
  return `../jupyter/lab/index.html?path=${encodeURIComponent(name)}&workspace=${name.replace(/\W/g, "-")}`;
}

/** A browser can get only a pinned model that the site does not hold. */
function findPinned(name: string | undefined): string | undefined {
  return Object.entries(PINNED).find(([alias, { id }]) => name === alias || name === id)?.[0];
}

/** A sentence on a site that GitHub Pages would not take. */
export function describeSize(bytes: number): string | undefined {
  if (bytes <= GITHUB_PAGES_BYTES) return undefined;
  return `It has ${(bytes / 1e9).toFixed(2)} GB, and GitHub Pages takes at most 1 GB. To publish it there, ` +
    "build it with --model smollm2 alone, or with --skip-generation. Other hosts may take it as it is.";
}

/** Builds in `draft`, so that `site` keeps its earlier site until the new one is complete. */
async function build(flags: SiteFlags, notebooks: Notebook[], draft: string, site: string): Promise<boolean> {
  checkNames(notebooks);
  const allEditions = flags.language ? notebooks : withTranslations(notebooks);
  const files = listCourseFiles(allEditions);
  describeLeftOut(allEditions).forEach(say);
  const models = await gatherModels(flags);
  plainJupyterLite(); // This may fail, so do it before the long replay.

  const [first] = models;
  const skipGeneration = flags["skip-generation"] || first?.hasWeights === false;
  // The pages must show the model that browsers will run, whatever this shell prefers.
  process.env.TOKENWALK_MODEL = findPinned(process.env.TOKENWALK_MODEL) ?? "";
  const settings = readRunSettings({ model: first?.localSource, kit: flags.kit });
  async function replay(lessons: Notebook[], skip: boolean): Promise<Edition> {
    const run = await replayAll(lessons, settings, { skipGeneration: skip, seconds: SECONDS_FOR_A_CELL });
    reportSummary(run.results);
    if (run.results.error) throw new Error("The lessons could not be replayed, so no site was written.");
    return { replays: run.replays, results: run.publicResults };
  }
  const editions = [await replay(notebooks, skipGeneration)];
  if (allEditions.length > notebooks.length) editions.push(await replayTranslation(editions[0], replay));

  writeAtomic(join(draft, ".nojekyll"), ""); // Without it, GitHub Pages leaves some files out.
  await writeApp(draft);
  await writeJupyterLite(draft, files);
  await writeSite(join(draft, "lessons"), editions, { playground: "../index.html", run: linkToJupyter });
  const lessonModel = first?.source ?? findPinned(editions[0].results.model?.id);
  await writeModels(draft, models, flags.kit !== undefined, lessonModel);
  const bytes = listFiles(draft).reduce((sum, name) => sum + statSync(join(draft, name)).size, 0);
  await installSite(draft, site);

  const held = models.map(({ name, hasWeights }) => hasWeights ? name : `${name} (no weights)`);
  say(`Site: ${site}`);
  say(held.length ? `It holds ${held.join(" and ")}.` : "It holds no model, so browsers will ask the hub.");
  const tooLarge = describeSize(bytes);
  if (tooLarge) say(tooLarge);
  return editions.every(({ results }) => results.status === "pass");
}

/** The addresses at which to open the site. A server on 0.0.0.0 has one for each network interface. */
function addressesOf(url: string, port: number): string[] {
  if (!/\/\/(0\.0\.0\.0|\[::\]):/.test(url)) return [url];
  return Object.values(networkInterfaces()).flatMap((addresses) => addresses ?? [])
    .filter(({ family }) => family === "IPv4").map(({ address }) => `http://${address}:${port}/`);
}

export async function main(flags: SiteFlags, [folder, ...words]: string[]): Promise<number> {
  checkFlags(flags, folder);
  const site = resolve(folder);
  const asksForBuild = !flags.serve || words.length > 0 || flags.model || flags.kit !== undefined ||
    flags["skip-generation"] || flags.language !== undefined;
  if (!asksForBuild && !isComplete(site) && siteFiles(site).length > 0) {
    throw new Error(
      `The site in ${site} is incomplete: its build was interrupted, or files are missing. Build it again without --serve, or with the --model or --kit that it had.`,
    );
  }
  let passed = true;
  if (asksForBuild || !isComplete(site)) {
    const notebooks = chooseNotebooks(words, readLanguage(flags.language), lessonsFolder(flags.kit));
    passed = await withFolderLock(site, (draft) => build(flags, notebooks, draft, site));
  }
  if (flags.serve) {
    const { url, port } = await serveSite(site, {
      host: flags.host,
      port: Number(flags.port ?? 8000),
      files: followSiteFiles(site),
    });
    say(`Serving ${site} until Ctrl-C, at:\n${addressesOf(url, port).join("\n")}`);
  }
  return passed ? 0 : 1;
}
