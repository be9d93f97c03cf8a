/** The front page's worker. */
import { listModels } from "../page/models.ts";

postMessage((await listModels()).map(({ name }) => name));
