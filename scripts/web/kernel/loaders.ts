/** The library's three loaders as cells get them: they look in the site first, and ask before weights are fetched. */
import { loadOrFallBack } from "../../../lib/files/default-model.ts";
import * as library from "../../../lib/mod.ts";
import { recall, remember } from "../page/choices.ts";
import { agreeOnModel, type Ask, type Choice, loadChoice, loadSiteTokenizer } from "../page/models.ts";
import { fetchHeld, openSite, SITE_URL, variables } from "../page/site.ts";
import { downloadsKept } from "../page/storage.ts";

export function wrapLoaders(ask: Ask): Pick<typeof library, "loadTokenizer" | "loadModel" | "openLesson"> {
  /** What was agreed on in this kernel. */
  let agreed: Choice | undefined;

  /** A choice holds for the site's other lessons too, until the learner asks to choose again. */
  async function openLesson(options?: { weights?: boolean }) {
    await openSite();
    const remembered = await recall<Choice | "ask">(SITE_URL);
    const earlier = remembered === "ask" ? undefined : remembered;
    const offered = variables.TOKENWALK_MODEL;
    const isStillThere = earlier && await loadSiteTokenizer(earlier.source).then(() => true, () => false);
    let source = isStillThere ? earlier.source : offered;
    if (source) source = await fetchHeld(source, { weights: false });

    if (options?.weights && !variables.TOKENWALK_SKIP_GENERATION) {
      if (!source) {
        [source] = await loadOrFallBack(undefined, (name) => loadSiteTokenizer(name).then(() => name));
      }
      agreed = await agreeOnModel(source, ask, { dtype: earlier?.dtype, always: remembered === "ask" });
      await remember(SITE_URL, agreed);
      source = await fetchHeld(agreed.source, { weights: true });
    }
    try {
      variables.TOKENWALK_MODEL = source;
      return await library.openLesson(options);
    } finally {
      variables.TOKENWALK_MODEL = offered;
      await downloadsKept();
    }
  }

  /** The cell has named its model, and has that one's tokenizer, so no other is offered. */
  async function loadModel(source: string, options?: library.ModelOptions) {
    // The library says what is wrong with these.
    if (typeof source !== "string" || source === "") return await library.loadModel(source, options);
    const isAgreed = agreed?.source === source && !options?.revision;
    const choice = isAgreed ? agreed! : await agreeOnModel(source, ask, { ...options, smaller: false });
    return await loadChoice(choice, options);
  }

  return { loadTokenizer: loadSiteTokenizer, loadModel, openLesson };
}
