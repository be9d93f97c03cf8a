/** Works claims out, on the article's inputs. */
import { interruptSignal } from "../../core/host/interrupt.ts";
import type { Model } from "../../core/model/load.ts";
import { checkValue, redirectWarnings } from "../../core/host/options.ts";
import type { Tokenizer } from "../../core/tokenizer/tokenizer.ts";
import type { Recipes } from "./article.ts";
import { GENERATION } from "./generation.ts";
import { statementOf } from "../claims/judge.ts";
import { TEMPLATES } from "./templates.ts";
import { TOKENS } from "./tokens.ts";

const RECIPES: Recipes = { ...TEMPLATES, ...TOKENS, ...GENERATION };

/** A recipe that throws has the error as its value, and so fails. Several provoke a notice, which is held back. */
export async function computeClaims(
  ids: string[],
  tokenizer: Tokenizer,
  model?: Model,
): Promise<Record<string, unknown[]>> {
  checkValue("lesson.check: ids", ids, {
    accepts: Array.isArray,
    remedy: "a list of IDs from data/claims.json",
  });
  for (const id of ids) statementOf(id);
  const needy = ids.find((id) => id in GENERATION);
  if (needy && !model) throw new Error(`The claim ${needy} needs weights. Write lesson.check([…], model).`);

  const computed: Record<string, unknown[]> = {};
  const stopButton = interruptSignal();
  for (const id of ids) {
    const unmute = redirectWarnings(() => {});
    try {
      computed[id] = await RECIPES[id](tokenizer, model!);
    } catch (error) {
      stopButton.throwIfAborted(); // A claim that was stopped has not failed.
      computed[id] = [error];
    } finally {
      unmute();
    }
  }
  return computed;
}
