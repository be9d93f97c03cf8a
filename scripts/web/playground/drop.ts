/** Files that are dropped or chosen. Their names tell a tokenizer from a template, and both from a dataset. */
import { decodeText, VOCABULARY_FILES } from "../../../lib/core/hub/mod.ts";
import { byId, notify } from "./dom.ts";
import { addDroppedModel } from "./models.ts";
import { openDataset } from "./panels/dataset.ts";
import { update } from "./state.ts";

const OF_TOKENIZER = [
  ...VOCABULARY_FILES,
  "vocab.json",
  "tokenizer_config.json",
  "special_tokens_map.json",
  "added_tokens.json",
  "config.json",
  "generation_config.json",
];
const PROCESSOR_TEMPLATE = "chat_template.json";
const DEFAULT_TEMPLATE = "chat_template.jinja";
const TEMPLATE_FOLDER = "additional_chat_templates";
const OWN_TEMPLATE = /^(chat_template\.(jinja|json)|additional_chat_templates\/.+\.jinja)$/;
const TEMPLATE = /\.(jinja2?|j2)$/i;
const UNREADABLE = /\.(gguf|safetensors|bin|onnx)$/i;
const MOST_TEMPLATE_BYTES = 1_000_000;

/** A browser saves a second download as "tokenizer (1).json". */
const underOwnName = (file: File) => new File([file], file.name.replace(/ ?\(\d+\)(?=\.\w+$)/, ""));

/** How the files came. A folder is read as Python reads it, so only its own template files count. */
type Arrival = "chosen" | "dropped" | "folder";

function onlyOne(templates: File[]): File {
  if (templates.length === 1) return templates[0];
  throw new Error(`${templates[0].name} and ${templates[1].name} are both templates. Give one at a time.`);
}

async function openTokenizer(files: File[], arrival: Arrival): Promise<void> {
  const own = files.filter(({ name }) => OF_TOKENIZER.includes(name) || OWN_TEMPLATE.test(name));
  const duplicate = own.find(({ name }, i) => own.findIndex((other) => other.name === name) < i);
  if (duplicate) {
    throw new Error(`Two of these files are a ${duplicate.name}. Give one model's files at a time.`);
  }
  const others = files.filter((file) => !own.includes(file));
  const templates = others.filter(({ name }) => TEMPLATE.test(name));
  // Files in a folder, or beside an unreadable vocabulary, belong to a new model and not to the current one.
  const mayJoin = arrival !== "folder" && others.length === templates.length;
  if (!templates.length) return await addDroppedModel(own, mayJoin);
  if (arrival === "folder" || own.some(({ name }) => name === DEFAULT_TEMPLATE)) {
    await addDroppedModel(own, mayJoin);
    const names = templates.map(({ name }) => name).join(", ");
    return notify(`Left out, as Python would: ${names}. Drop a template alone to use it.`);
  }
  const template = onlyOne(templates);
  await addDroppedModel([...own, new File([template], DEFAULT_TEMPLATE)], mayJoin);
  notify(`${template.name} is this model's template.`);
}

function templateOfProcessor(json: string): string {
  try {
    const { chat_template } = JSON.parse(json);
    if (typeof chat_template === "string") return chat_template;
  } catch {
    // The error below says what the file should hold.
  }
  throw new Error(`${PROCESSOR_TEMPLATE} must be a JSON object whose chat_template is the template's text.`);
}

async function openTemplate(template: File): Promise<void> {
  if (template.size > MOST_TEMPLATE_BYTES) {
    throw new RangeError(`${template.name} is over 1 MB, which no template is.`);
  }
  const text = decodeText(new Uint8Array(await template.arrayBuffer()), template.name);
  const source = template.name === PROCESSOR_TEMPLATE ? templateOfProcessor(text) : text;
  update({ template: source.replace(/\r\n?/g, "\n") });
  notify(`${template.name} is now the template. Undo in the editor brings back the one before.`);
}

async function openFiles(given: File[], arrival: Arrival): Promise<void> {
  const files = given.map(underOwnName);
  if (files.some(({ name }) => OF_TOKENIZER.includes(name))) return await openTokenizer(files, arrival);
  const templates = given.filter(({ name }) => TEMPLATE.test(name));
  if (templates.length) return await openTemplate(onlyOne(templates));
  const processor = files.find(({ name }) => name === PROCESSOR_TEMPLATE);
  if (processor) return await openTemplate(processor);
  const remedy = "Give a model's tokenizer.json and tokenizer_config.json, or a .jinja file.";
  if (!given.length) throw new Error(`That folder has no files at its top. ${remedy}`);
  const [{ name }] = given;
  if (UNREADABLE.test(name)) throw new Error(`${name} cannot be read in a browser. ${remedy}`);
  if (/\.(model|tiktoken)$/i.test(name)) {
    throw new Error(`If ${name} is a SentencePiece or tiktoken file, name it tokenizer.model.`);
  }
  if (arrival === "chosen") throw new Error(`${name} is not one of a tokenizer's files. ${remedy}`);
  if (given.length === 1) return openDataset(given[0]);
  const advice = "Drop one dataset at a time.";
  throw new Error(arrival === "folder" ? `That folder has no tokenizer.json at its top. ${advice}` : advice);
}

/** The files at a folder's top that are not hidden, and its named templates under their paths. */
async function filesIn(folder: FileSystemEntry): Promise<File[]> {
  const reader = (folder as FileSystemDirectoryEntry).createReader();
  const prefix = folder.name === TEMPLATE_FOLDER ? `${TEMPLATE_FOLDER}/` : "";
  const files: File[] = [];
  while (true) {
    const batch = await new Promise<FileSystemEntry[]>((resolve, reject) =>
      reader.readEntries(resolve, reject)
    );
    if (!batch.length) return files;
    for (const entry of batch.filter(({ name }) => !name.startsWith("."))) {
      if (entry.isFile) {
        const file = await new Promise<File>((resolve, reject) =>
          (entry as FileSystemFileEntry).file(resolve, reject)
        );
        files.push(new File([file], prefix + entry.name));
      } else if (entry.name === TEMPLATE_FOLDER) files.push(...await filesIn(entry));
    }
  }
}

/** The items can be read only until the first `await`. */
async function openDropped(items: DataTransferItem[]): Promise<void> {
  const entries = items.map((item) => item.webkitGetAsEntry());
  const files = await Promise.all(
    entries.map((entry, i) => entry?.isDirectory ? filesIn(entry) : [items[i].getAsFile()!]),
  );
  await openFiles(files.flat(), entries.every((entry) => entry?.isDirectory) ? "folder" : "dropped");
}

function onChosen(buttonId: string, inputId: string, open: (files: File[]) => Promise<void> | void): void {
  const input = byId<HTMLInputElement>(inputId);
  byId(buttonId).onclick = () => input.click();
  input.onchange = () => {
    if (input.files!.length) open([...input.files!])?.catch(notify);
    input.value = "";
  };
}

export function startDropping(): void {
  onChosen("choose-files", "model-files", (files) => openFiles(files, "chosen"));
  onChosen("choose-dataset", "dataset-file", ([file]) => openDataset(file));

  function onDrag(event: DragEvent): void {
    if (!event.dataTransfer?.types.includes("Files")) return;
    // An editor would insert the file's text.
    event.preventDefault();
    event.stopPropagation();
    document.body.classList.toggle("dropping", event.type === "dragover");
    if (event.type !== "drop") return;
    byId<HTMLDialogElement>("model-dialog").close();
    openDropped([...event.dataTransfer.items].filter(({ kind }) => kind === "file")).catch(notify);
  }
  for (const type of ["dragover", "dragleave", "drop"] as const) {
    document.addEventListener(type, onDrag, true);
  }
}
