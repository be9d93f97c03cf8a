/** The library's three loaders as cells get them: they look in the site first, and ask before weights are fetched. */
import { loadOrFallBack } from "../../../lib/core/hub/mod.ts";
import * as library from "../../../lib/mod.ts";
import { defaultDtype, DTYPES } from "../../../lib/core/model/mod.ts";
import { recall, remember } from "../page/choices.ts";
import { agreeOnModel, type Ask, type Choice, loadSiteTokenizer } from "../page/models.ts";
import { fetchHeld, openSite, SITE_URL, variables } from "../page/site.ts";
import { downloadsKept } from "../page/storage.ts";
import { page } from "./output.ts";

/** A choice holds for the site's other lessons too, while the site offers the same model. */
type Remembered = Choice & { offered?: string } | "ask";

/** The default model, or the fallback model if the default cannot be downloaded. */
async function findDefault(): Promise<string> {
  const [source] = await loadOrFallBack(undefined, (name) => loadSiteTokenizer(name).then(() => name));
  return source;
}

export function wrapLoaders(ask: Ask): Pick<typeof library, "loadTokenizer" | "loadModel" | "openLesson"> {
  /** The weights that the user accepted in this kernel. */
  let agreed: Choice | undefined;
  /** The model of the lesson that was opened last. */
  let opened: string | undefined;

  const offered = async () => (await openSite()).variables.TOKENWALK_MODEL;

  function adopt({ source, dtype }: Choice): void {
    Object.assign(variables, { TOKENWALK_MODEL: source, TOKENWALK_DTYPE: dtype });
  }

  /** Asks the user before the lessons' weights are downloaded. They may choose a smaller model instead. */
  async function confirmLessonModel(source: string): Promise<Choice> {
    const always = await recall<Remembered>(SITE_URL) === "ask";
    agreed = await agreeOnModel(source, ask, { dtype: defaultDtype(), always });
    adopt(agreed);
    await remember(SITE_URL, { ...agreed, offered: await offered() });
    return agreed;
  }

  async function openLesson(options?: { weights?: boolean }) {
    const earlier = await recall<Remembered>(SITE_URL);
    if (earlier === "ask") variables.TOKENWALK_MODEL = await offered();
    else if (earlier && earlier.offered === await offered()) adopt(earlier);

    const weights = Boolean(options?.weights) && !variables.TOKENWALK_SKIP_GENERATION;
    if (weights) await confirmLessonModel(variables.TOKENWALK_MODEL ?? await findDefault());
    await fetchHeld(variables.TOKENWALK_MODEL, { weights });
    const lesson = await library.openLesson(options).finally(downloadsKept);
    opened = lesson.source;
    return lesson;
  }

  async function choose(source: string, dtype?: library.Dtype, revision?: string): Promise<Choice> {
    if (source !== opened || revision) {
      return await agreeOnModel(source, ask, { dtype: dtype ?? defaultDtype(), revision, smaller: false });
    }
    const choice = agreed?.source === source ? agreed : await confirmLessonModel(source);
    if (choice.source === source) return choice;
    const message =
      "The lessons now use the smaller model, whose tokens differ. Run all cells again, from the first.";
    throw new DOMException(message, "AbortError");
  }

  async function loadModel(source: string, options: library.ModelOptions = {}) {
    // Let the library report an invalid source.
    if (typeof source !== "string" || source === "") return await library.loadModel(source, options);
    // Any other dtype is an ONNX export's, which the library refuses in a browser.
    const offer = DTYPES.find((dtype) => dtype === options.dtype);
    if (options.dtype && !offer) return await library.loadModel(source, options);
    const choice = await choose(source, offer, options.revision);
    await fetchHeld(choice.source, { weights: true });
    const dtype = options.dtype ?? choice.dtype;
    return await library.loadModel(choice.source, { ...options, dtype }).finally(downloadsKept);
  }

  const endProgress = () => page.notify("progress");
  return {
    loadTokenizer: (...args) => loadSiteTokenizer(...args).finally(endProgress),
    loadModel: (...args) => loadModel(...args).finally(endProgress),
    openLesson: (...args) => openLesson(...args).finally(endProgress),
  };
}
