// Adding tokenizers: by name, and from files or folders.

import { ask, upload } from "./api.js";
import { byId, fromTemplate } from "./dom.js";
import { inform, notify, withdraw } from "./notices.js";

// A GGUF file's tokenizer is in its first few megabytes, and the rest is weights.
const GGUF_HEAD_BYTES = 64 << 20;
const NO_FILES =
  "The browser sees no file in that folder. It skips symbolic links, such as those in the Hugging Face cache: " +
  "add such a model by its id, or drop the files themselves.";

export class Intake {
  /** `added` is given each new tokenizer's description. */
  constructor({ patterns, limits }, added) {
    this.limit = limits.upload;
    this.added = added;
    byId("patterns").append(...patterns.map((name) => new Option(name)));
    byId("add").addEventListener("submit", async (event) => {
      event.preventDefault();
      const { value } = byId("add-name");
      if ((await this.fetch(value)) && byId("add-name").value === value) byId("add").reset();
    });
    for (const kind of ["files", "folder"]) {
      byId(`choose-${kind}`).addEventListener("click", () => byId(kind).click());
      byId(kind).addEventListener("change", ({ target }) => {
        this.#addFiles([...target.files].map((file) => [file.webkitRelativePath || file.name, () => file]));
        target.value = "";
      });
    }
    for (const kind of ["dragover", "dragleave", "drop"]) {
      document.addEventListener(kind, (event) => {
        if (!event.dataTransfer.types.includes("Files")) return;
        event.preventDefault();
        document.body.classList.toggle("dropping", kind === "dragover");
        if (kind === "drop") this.#addFiles(filesOf(event.dataTransfer));
      });
    }
  }

  /** Returns whether it was added. */
  fetch(name) {
    withdraw("outcome");
    return this.#add(name, (pattern) => ask("add", { name, pattern }));
  }

  /** `listing` has a path, and a function that gives the file, for each. It may be a promise. */
  async #addFiles(listing) {
    withdraw("outcome");
    try {
      const files = new Map();
      for (const [path, open] of await listing) {
        if (files.has(path)) throw new Error(`Two of these are named ${path}. Drop them one at a time.`);
        files.set(path, open);
      }
      if ([...files.keys()].every((path) => path.endsWith("/"))) throw new Error(NO_FILES);
      const { uploads, notes } = await ask("plan", [...files.keys()]);
      if (notes.length) inform("outcome:notes", notes.join("\n"));
      for (const each of uploads) await this.#add(each.name, (pattern) => this.#upload(each, files, pattern));
    } catch (error) {
      notify("outcome:files", error);
    }
  }

  async #upload({ name, load, folder, files: paths }, files, pattern) {
    const contents = await Promise.all(paths.map((path) => contentOf(folder + path, files.get(folder + path))));
    if (contents.reduce((sum, { size }) => sum + size, 0) > this.limit) {
      throw new Error(`${name} is larger than the limit of ${this.limit >> 20} MiB.`);
    }
    return upload({ name, load, pattern, files: paths.map((path, i) => [path, contents[i].size]) }, contents);
  }

  async #add(name, send, pattern = null) {
    const topic = `outcome:of ${name}`;
    withdraw(topic);
    inform(`loading:${name}`, `Loading ${name}…`);
    try {
      const about = await send(pattern);
      this.added(about);
      if (about.unchecked) inform(topic, `${name} came from the cache: ${about.unchecked}.`);
      return true;
    } catch (error) {
      const needsPattern = error.kind === "PatternNeeded" || pattern !== null;
      const form = needsPattern ? patternForm(pattern, (given) => this.#add(name, send, given)) : undefined;
      notify(topic, error, { action: form });
      form?.elements.pattern.focus();
      return false;
    } finally {
      withdraw(`loading:${name}`);
    }
  }
}

function patternForm(tried, retry) {
  const form = fromTemplate("pattern-form");
  form.elements.pattern.value = tried ?? "";
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    retry(form.elements.pattern.value);
  });
  return form;
}

/** A browser gives out what was dropped only during the event, so nothing here waits before that. */
async function filesOf({ items }) {
  const listings = [...items].filter(({ kind }) => kind === "file").map((item) => {
    const [entry, file] = [item.webkitGetAsEntry(), item.getAsFile()];
    return entry?.isDirectory ? listed(entry, "", 2) : [[file.name, () => file]];
  });
  try {
    return (await Promise.all(listings)).flat();
  } catch {
    throw new Error("The browser could not read that folder. Try choosing it with Folder….");
  }
}

/** An entry, and what is in it down to `depth` levels. A folder's path ends in a slash. */
async function listed(entry, parent, depth) {
  const path = parent + entry.name;
  if (entry.isFile) return [[path, () => new Promise((resolve, reject) => entry.file(resolve, reject))]];
  const [reader, children] = [entry.createReader(), []];
  while (depth) {
    const batch = await new Promise((resolve, reject) => reader.readEntries(resolve, reject));
    if (!batch.length) break;
    children.push(...batch);
  }
  const inside = await Promise.all(children.map((child) => listed(child, `${path}/`, depth - 1)));
  return [[`${path}/`, null], ...inside.flat()];
}

async function contentOf(path, open) {
  try {
    const file = await open();
    return (await file.slice(0, 4).text()) === "GGUF" ? file.slice(0, GGUF_HEAD_BYTES) : file;
  } catch {
    throw new Error(`The browser could not read ${path}. If it has changed or moved, drop it again.`);
  }
}
