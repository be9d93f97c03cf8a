/** Files that are dropped or chosen. Their names tell a tokenizer from a template, and both from a dataset. */
import { decodeText } from "../../../lib/files/text.ts";
import { byId, notify } from "./dom.ts";
import { addDroppedModel } from "./models.ts";
import { openDataset } from "./panels/dataset.ts";
import { update } from "./state.ts";

const OF_TOKENIZER =
  /^((tokenizer|tokenizer_config|special_tokens_map|added_tokens|vocab|config|generation_config)\.json|merges\.txt)$/;
const TEMPLATE = /\.(jinja2?|j2)$/i;
const UNREADABLE = /\.(gguf|safetensors|bin|onnx|model)$/i;
const MOST_TEMPLATE_BYTES = 1_000_000;

/** A browser saves a second download as "tokenizer (1).json". */
const underOwnName = (file: File) => new File([file], file.name.replace(/ ?\(\d+\)(?=\.\w+$)/, ""));

async function openFiles(given: File[], mayBeDataset: boolean): Promise<void> {
  const files = given.map(underOwnName);
  const tokenizer = files.filter(({ name }) => OF_TOKENIZER.test(name));
  const template = files.find(({ name }) => TEMPLATE.test(name));
  if (tokenizer.length) {
    return await addDroppedModel(
      template ? [...tokenizer, new File([template], "chat_template.jinja")] : tokenizer,
    );
  }
  if (template) {
    if (template.size > MOST_TEMPLATE_BYTES) {
      throw new RangeError(`${template.name} is over 1 MB, which no template is.`);
    }
    const source = decodeText(new Uint8Array(await template.arrayBuffer()), template.name);
    update({ template: source.replace(/\r\n?/g, "\n") });
    return notify(`${template.name} is now the template. Undo in the editor brings back the one before.`);
  }
  const remedy = "Give a model's tokenizer.json and tokenizer_config.json, or a .jinja file.";
  if (!given.length) throw new Error(`That folder has no files. ${remedy}`);
  const [{ name }] = given;
  if (UNREADABLE.test(name)) throw new Error(`${name} cannot be read in a browser. ${remedy}`);
  if (!mayBeDataset) throw new Error(`${name} is not one of a tokenizer's files. ${remedy}`);
  if (given.length > 1) throw new Error("Drop one dataset at a time. tokenwalk audit takes several.");
  await openDataset(given[0]);
}

/** Of a folder, the files at its top. */
async function filesOf(item: DataTransferItem): Promise<File[]> {
  const folder = item.webkitGetAsEntry();
  if (!folder?.isDirectory) return [item.getAsFile()!];
  const reader = (folder as FileSystemDirectoryEntry).createReader();
  const entries: FileSystemEntry[] = [];
  while (true) {
    const batch = await new Promise<FileSystemEntry[]>((resolve, reject) =>
      reader.readEntries(resolve, reject)
    );
    if (!batch.length) break;
    entries.push(...batch);
  }
  const files = entries.filter(({ isFile }) => isFile) as FileSystemFileEntry[];
  return await Promise.all(
    files.map((entry) => new Promise<File>((resolve, reject) => entry.file(resolve, reject))),
  );
}

function onChosen(buttonId: string, inputId: string, open: (files: File[]) => Promise<void>): void {
  const input = byId<HTMLInputElement>(inputId);
  byId(buttonId).onclick = () => input.click();
  input.onchange = () => {
    if (input.files!.length) open([...input.files!]).catch(notify);
    input.value = "";
  };
}

export function startDropping(): void {
  onChosen("choose-files", "model-files", (files) => openFiles(files, false));
  onChosen("choose-dataset", "dataset-file", ([file]) => openDataset(file));

  function onDrag(event: DragEvent): void {
    if (!event.dataTransfer?.types.includes("Files")) return;
    // An editor would insert the file's text.
    event.preventDefault();
    event.stopPropagation();
    document.body.classList.toggle("dropping", event.type === "dragover");
    if (event.type !== "drop") return;
    byId<HTMLDialogElement>("model-dialog").close();
    const items = [...event.dataTransfer.items].filter(({ kind }) => kind === "file");
    Promise.all(items.map(filesOf)).then((files) => openFiles(files.flat(), true)).catch(notify);
  }
  for (const type of ["dragover", "dragleave", "drop"] as const) {
    document.addEventListener(type, onDrag, true);
  }
}
