// The head of a panel: the tokenizer's name, and the figures for the whole text.

import { button, make, number, write } from "./dom.js";
import { withdraw } from "./notices.js";

const LOSSES = {
  unknown: ["unknown", "lost", "Characters that became the unknown token."],
  dropped: ["dropped", "lost", "Characters that left no token."],
  normalized: ["normalised", "changed", "Characters that the normalizer rewrote."],
  spacing: ["respaced", "changed", "Whitespace that was added, removed or replaced."],
};

export class Summary {
  #drawn;

  /** `on` has seek(cause, direction), and rename(name), which says whether the name was taken. */
  constructor(element, on) {
    this.element = element;
    this.on = on;
    const [form, field] = [this.#part("naming"), this.#part("new-name")];
    const edit = (editing) => {
      withdraw("rename");
      form.hidden = !editing;
      this.#part("title").hidden = editing;
      field.value = element.querySelector("h2").textContent;
      (editing ? field : this.#part("rename")).focus();
      field.select();
    };
    this.#part("rename").addEventListener("click", () => edit(true));
    this.#part("cancel").addEventListener("click", () => edit(false));
    form.addEventListener("keydown", (event) => event.key === "Escape" && edit(false));
    form.addEventListener("submit", async (event) => {
      event.preventDefault();
      if (await on.rename(field.value)) edit(false);
    });
  }

  #part(name) {
    return this.element.querySelector(`.${name}`);
  }

  describe({ name, model, size, format, added }) {
    write(this.element.querySelector("h2"), name);
    write(this.#part("about"), `${model} · ${number(size)} ids`);
    this.#part("about").title = `Loaded from: ${format}`;
    this.#part("rename").hidden = !added;
  }

  /** `most` is the highest token count of any panel. */
  draw(totals, most) {
    const { error, tokens, template, bytes, lost = {} } = totals;
    this.#part("meter").firstElementChild.style.width = `${tokens ? (100 * tokens) / most : 0}%`;
    if (totals === this.#drawn) return;
    this.#drawn = totals;
    const own = tokens - (template ?? 0);
    write(this.#part("count"), error ? "–" : number(tokens));
    write(this.#part("unit"), tokens === 1 ? "token" : "tokens");
    write(this.#part("rate"), own ? (bytes / own).toFixed(2) : "–");
    write(this.#part("shares"), sharesOf(totals));
    const flags = Object.entries(lost).flatMap(([cause, count]) => (count ? [this.#flag(cause, count)] : []));
    if (tokens && !flags.length) flags.push(make("span", "flag", "nothing lost"));
    this.#part("losses").replaceChildren(...flags);
  }

  #flag(cause, count) {
    const [word, kind, meaning] = LOSSES[cause];
    const seek = (event) => this.on.seek(cause, event.shiftKey ? -1 : 1);
    const flag = button(`${number(count)} ${word}`, seek, `flag ${kind}`);
    flag.title = `${meaning} Click to go to the next.`;
    return flag;
  }
}

function sharesOf({ chat, error, tokens, template, rewritten }) {
  if (!chat || error) return "";
  if (template === null) return "No chat template: this is the text alone.";
  const shares = `${number(tokens - template)} of the text + ${number(template)} of the template`;
  return rewritten ? `${shares}, which rewrites the text` : shares;
}
