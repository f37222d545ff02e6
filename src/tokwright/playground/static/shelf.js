// Which tokenizers there are, in what order, and which of them are shown.

import { ask, request } from "./api.js";
import { button, byId, make } from "./dom.js";
import { inform, notify, withdraw } from "./notices.js";

// A link without `from` does not say where a tokenizer came from, so its name must.
const MODEL_NAME = /^(?!.*\.(json|txt|model|pkl|tiktoken|gguf|gz|xz|zst|bz2)$)[\w.-]+(\/[\w.-]+)?(@\S+)?$/;

export class Shelf {
  /** Descriptions, in the order of their panels. Hiding one leaves it in its place. */
  #all;
  #shownKeys = new Set();
  /** What a link names and the server lacks. It stays in the link until it is dismissed. */
  #missing = [];
  #changes = 0;

  /** `on` has changed() and fetch(name). */
  constructor({ tokenizers, failures }, on) {
    this.#all = tokenizers;
    this.on = on;
    for (const [name, failure] of Object.entries(failures)) {
      notify(`start:${name}`, failure, { action: button("Try again", () => on.fetch(name)) });
    }
    addEventListener("focus", () => this.sync());
  }

  get shown() {
    return this.#all.filter(({ key }) => this.#shownKeys.has(key));
  }

  get linked() {
    return [...this.shown, ...this.#missing];
  }

  /** Show what a link names, or everything. A link never starts a download by itself. */
  restore(linked) {
    const found = [...new Set((linked ?? this.#all).map((each) => this.#find(each)).filter(Boolean))];
    this.#missing = (linked ?? []).filter((each) => !this.#find(each));
    this.#shownKeys = new Set((found.length || !this.#missing.length ? found : this.#all).map(({ key }) => key));
    const queue = [...found];
    this.#all = this.#all.map((about) => (found.includes(about) ? queue.shift() : about));
    this.#changed();
  }

  /** Catch up with what another tab, or a restart, has done to the server's tokenizers. */
  async sync() {
    const changes = this.#changes;
    const state = await request("state").then((response) => response.json(), () => null);
    if (!state || changes !== this.#changes) return;
    const listing = (all) => JSON.stringify(all.map(({ key, name }) => [key, name]).sort());
    if (listing(state.tokenizers) === listing(this.#all)) return;
    const order = new Set([...this.#all, ...state.tokenizers].map(({ key }) => key));
    const { linked } = this;
    this.#all = [...order].flatMap((key) => state.tokenizers.filter((about) => about.key === key));
    this.restore(linked);
  }

  /** Show a tokenizer that has just been added or renamed. */
  put(about) {
    const index = this.#all.findIndex(({ key }) => key === about.key);
    this.#all[index < 0 ? this.#all.length : index] = about;
    this.#shownKeys.add(about.key);
    this.#missing = this.#missing.filter((each) => !this.#find(each));
    withdraw(`start:${about.name}`);
    this.#changed();
  }

  /** Returns whether the name was taken. */
  async rename(key, name) {
    withdraw("rename");
    try {
      this.put(await ask("rename", { key, name }));
      return true;
    } catch (error) {
      notify("rename", error);
      return false;
    }
  }

  /** A dropped file is known by its content, since many files have one name. */
  #find({ key, name, source }) {
    const isFile = (from) => from?.startsWith("file:");
    const sameSource = (about) => about.source === source && source !== "local";
    const sameName = (about) => about.name === name && (!source || !(isFile(source) || isFile(about.source)));
    const tests = [(about) => about.key === key, (about) => sameSource(about) && sameName(about), sameSource, sameName];
    return tests.map((test) => this.#all.find(test)).find(Boolean);
  }

  #changed() {
    this.#changes++;
    const focused = document.activeElement.closest(".chip")?.dataset.key;
    const chips = this.#all.map((about) => this.#chip(about));
    byId("chips").replaceChildren(...chips);
    chips.find((chip) => chip.dataset.key === focused)?.firstChild.focus();
    withdraw("missing");
    this.#missing.forEach((each, i) => this.#offer(`missing:${i}`, each));
    this.on.changed();
  }

  #offer(topic, missing) {
    const { name, source } = missing;
    const dismissed = () => {
      this.#missing = this.#missing.filter((other) => other !== missing);
      this.#changed();
    };
    const model = source ? source.match(/^fetch:(.*)/)?.[1] : name.match(MODEL_NAME)?.[0];
    const action = model ? button("Fetch it", () => this.on.fetch(model)) : "";
    const advice = model ? "" : " It came from a file: drop that on this page.";
    inform(topic, `This link names ${name}, which is not loaded.${advice}`, { action, dismissed });
  }

  #chip({ key, name, added }) {
    const isShown = this.#shownKeys.has(key);
    const toggle = button(name, () => {
      if (!this.#shownKeys.delete(key)) this.#shownKeys.add(key);
      this.#changed();
    });
    Object.assign(toggle, { ariaPressed: isShown, title: isShown ? "Hide" : "Show" });
    const remove = button("×", async () => {
      await ask("remove", { key }).catch(() => {}); // It is gone already, or the server is.
      this.#all = this.#all.filter((about) => about.key !== key);
      this.#changed();
    });
    remove.ariaLabel = remove.title = `Unload ${name}`;
    const chip = make("span", "chip", toggle, added ? remove : "");
    chip.dataset.key = key;
    return chip;
  }
}
