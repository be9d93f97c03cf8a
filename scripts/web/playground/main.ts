/** The playground, which is the site's front page. docs/architecture.md says how its parts fit together. */
import { startControls } from "./controls.ts";
import { notify } from "./dom.ts";
import { startDropping } from "./drop.ts";
import { startBoxes } from "./editors/boxes.ts";
import { startEditors } from "./editors/editors.ts";
import { startModels } from "./models.ts";
import { startDataset } from "./panels/dataset.ts";
import { startGeneration } from "./panels/generation.ts";
import { startTokens } from "./panels/tokens.ts";
import { startRefreshing } from "./refresh.ts";
import { startSharing } from "./sharing.ts";

await startSharing();
startControls();
startEditors();
startBoxes();
startTokens();
startGeneration();
startDataset();
startDropping();
await startModels().catch(notify);
startRefreshing();
