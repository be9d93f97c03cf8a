/** The library's three loaders as cells get them: they look in the site first, and ask before weights are fetched. */
import { loadOrFallBack } from "../../../lib/files/default-model.ts";
import * as library from "../../../lib/mod.ts";
import { defaultDtype } from "../../../lib/model/load.ts";
import { recall, remember } from "../page/choices.ts";
import { agreeOnModel, type Ask, type Choice, loadSiteTokenizer } from "../page/models.ts";
import { fetchHeld, openSite, SITE_URL, variables } from "../page/site.ts";
import { downloadsKept } from "../page/storage.ts";

/** A choice holds for the site's other lessons too, while the site offers the same model. */
type Remembered = Choice & { offered?: string } | "ask";

/** The default model, or its stand-in if the hub does not give that. */
async function findDefault(): Promise<string> {
  const [source] = await loadOrFallBack(undefined, (name) => loadSiteTokenizer(name).then(() => name));
  return source;
}

export function wrapLoaders(ask: Ask): Pick<typeof library, "loadTokenizer" | "loadModel" | "openLesson"> {
  /** What was agreed on in this kernel. */
  let agreed: Choice | undefined;

  function adopt({ source, dtype }: Choice): void {
    Object.assign(variables, { TOKENWALK_MODEL: source, TOKENWALK_DTYPE: dtype });
  }

  async function openLesson(options?: { weights?: boolean }) {
    const offered = (await openSite()).variables.TOKENWALK_MODEL;
    const earlier = await recall<Remembered>(SITE_URL);
    if (earlier === "ask") variables.TOKENWALK_MODEL = offered;
    else if (earlier && earlier.offered === offered) adopt(earlier);

    const weights = Boolean(options?.weights) && !variables.TOKENWALK_SKIP_GENERATION;
    if (weights) {
      const source = variables.TOKENWALK_MODEL ?? await findDefault();
      agreed = await agreeOnModel(source, ask, { dtype: defaultDtype(), always: earlier === "ask" });
      adopt(agreed);
      await remember(SITE_URL, { ...agreed, offered });
    }
    await fetchHeld(variables.TOKENWALK_MODEL, { weights });
    return await library.openLesson(options).finally(downloadsKept);
  }

  /** The cell has named its model, and has that one's tokenizer, so no other is offered. */
  async function loadModel(source: string, options?: library.ModelOptions) {
    // The library says what is wrong with these.
    if (typeof source !== "string" || source === "") return await library.loadModel(source, options);
    const isAgreed = agreed?.source === source && !options?.revision;
    const asked = { dtype: options?.dtype ?? defaultDtype(), revision: options?.revision, smaller: false };
    const choice = isAgreed ? agreed! : await agreeOnModel(source, ask, asked);
    await fetchHeld(choice.source, { weights: true });
    const dtype = options?.dtype ?? choice.dtype;
    return await library.loadModel(choice.source, { ...options, dtype }).finally(downloadsKept);
  }

  return { loadTokenizer: loadSiteTokenizer, loadModel, openLesson };
}
