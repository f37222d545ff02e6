// Which tokenizers there are, which of them are shown, and adding more.

import { ask, upload } from "./api.js";
import { button, byId, make, notify, tooLarge } from "./dom.js";

export class Shelf {
  /** Names, in the order of their panels. */
  shown = [];
  #retry;

  constructor({ tokenizers, patterns, limits }, changed) {
    this.all = new Map(tokenizers.map((about) => [about.name, about]));
    this.limit = limits.upload;
    this.changed = changed;
    byId("patterns").append(...patterns.map((name) => new Option(name)));
    onSubmit("add", async () => {
      if (await this.#addByName(byId("add-name").value)) byId("add").reset();
    });
    onSubmit("pattern-form", () => this.#retry(byId("pattern").value));
    byId("choose").addEventListener("click", () => byId("files").click());
    byId("files").addEventListener("change", ({ target }) => {
      this.#addFiles([...target.files]);
      target.value = "";
    });
    for (const kind of ["dragover", "dragleave", "drop"]) {
      document.addEventListener(kind, (event) => {
        if (!event.dataTransfer.types.includes("Files")) return;
        event.preventDefault();
        document.body.classList.toggle("dropping", kind === "dragover");
        if (kind === "drop") this.#addFiles([...event.dataTransfer.files]);
      });
    }
  }

  /** Show what a link names. A link never starts a download by itself. */
  restore(names) {
    const wanted = [...new Set(names ?? this.all.keys())];
    for (const name of wanted.filter((name) => !this.all.has(name))) {
      const action = button("Fetch it", () => this.#addByName(name));
      notify(`add ${name}`, `This link names ${name}, which is not loaded.`, { bad: false, action });
    }
    const known = wanted.filter((name) => this.all.has(name));
    this.#show(known.length || !wanted.length ? known : [...this.all.keys()]);
  }

  #show(names) {
    this.shown = [...new Set(names)];
    const focused = document.activeElement.closest(".chip")?.dataset.name;
    const chips = [...this.all.values()].map((about) => this.#chip(about));
    byId("chips").replaceChildren(...chips);
    chips.find((chip) => chip.dataset.name === focused)?.firstChild.focus();
    this.changed();
  }

  #chip({ name, removable }) {
    const others = () => this.shown.filter((other) => other !== name);
    const isShown = this.shown.includes(name);
    const toggle = button(name, () => this.#show(isShown ? others() : [...others(), name]));
    Object.assign(toggle, { ariaPressed: isShown, title: isShown ? "Hide" : "Show" });
    const remove = button("×", async () => {
      await ask("remove", { name }).catch((error) => notify("server", error.message));
      this.all.delete(name);
      this.#show(others());
    });
    remove.ariaLabel = remove.title = `Unload ${name}`;
    const chip = make("span", "chip", toggle, removable ? remove : "");
    chip.dataset.name = name;
    return chip;
  }

  #addByName(name) {
    return this.#add(name, (pattern) => ask("add", { name, pattern }));
  }

  #addFiles(files) {
    if (!files.length) return;
    const names = files.map((file) => file.name).join(", ");
    const size = files.reduce((sum, file) => sum + file.size, 0);
    if (size > this.limit) notify(`add ${names}`, tooLarge(names, this.limit));
    else this.#add(names, (pattern) => upload(files, pattern));
  }

  /** Returns whether all went well. */
  async #add(what, send, pattern = null) {
    notify(`add ${what}`, `Loading ${what}…`, { bad: false });
    byId("pattern-form").hidden = true;
    const reply = await send(pattern).catch((error) => ({ added: [], errors: [error.message] }));
    notify(`add ${what}`, reply.errors.join("\n"));
    if (reply.needs_pattern || (pattern && reply.errors.length)) {
      this.#retry = (given) => this.#add(what, send, given);
      byId("pattern-form").hidden = false;
      byId("pattern").focus();
    }
    for (const about of reply.added) this.all.set(about.name, about);
    if (reply.added.length) this.#show([...this.shown, ...reply.added.map((about) => about.name)]);
    return !reply.errors.length;
  }
}

function onSubmit(id, action) {
  byId(id).addEventListener("submit", (event) => {
    event.preventDefault();
    action();
  });
}
