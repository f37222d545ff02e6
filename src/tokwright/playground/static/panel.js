// One tokenizer's card.

import { byId, make, number, write } from "./dom.js";
import { drawCells } from "./draw.js";

const LOSSES = {
  unknown: ["unknown", "lost", "Characters that became the unknown token"],
  dropped: ["dropped", "lost", "Characters that left no token"],
  normalized: ["normalised", "changed", "Characters that the normalizer rewrote"],
  spacing: ["respaced", "changed", "Whitespace that was added, removed or replaced"],
};
const STALE_MS = 300;
const litIds = new Highlight();
CSS.highlights.set("lit", litIds);
let panelsMade = 0;

export class Panel {
  cells = [];
  /** The question that the cells answer, and its reply. */
  question = null;
  reply = null;
  active = 0;
  #paragraphs = [];
  #elements = [];
  #staleTimer = null;
  #lit = [];
  #litRange = new Range();
  #idStarts = [];
  #activeId = `active-${panelsMade++}`;

  /** `on` has point(panel, index), leave(), open(panel, index), cross(panel, step) and copy(…). */
  constructor(about, on) {
    this.about = about;
    this.element = byId("panel").content.firstElementChild.cloneNode(true);
    this.element.ariaLabel = this.element.dataset.name = about.name;
    this.pieces = this.#part("pieces");
    this.pieces.ariaLabel = `Pieces of ${about.name}`;
    this.ids = this.#part("ids");
    this.element.querySelector("h2").append(about.name);
    this.#part("about").append(`${about.model} · ${number(about.size)} ids`);
    this.#part("about").title = `Loaded from: ${about.format}`;
    for (const kind of ["ids", "json"]) {
      const copy = this.#part(`copy-${kind}`);
      copy.addEventListener("click", () => on.copy(this, kind === "json", copy));
    }
    this.#listen(on);
  }

  #part(name) {
    return this.element.querySelector(`.${name}`);
  }

  #listen(on) {
    const inPieces = (event) => this.#elements.indexOf(event.target.closest(".cell"));
    const inIds = ({ clientX, clientY }) => {
      const caret = document.caretPositionFromPoint?.(clientX, clientY);
      if (caret?.offsetNode !== this.ids.firstChild) return -1;
      return this.#idStarts.findLastIndex((start, i) => start <= caret.offset && this.cells[i]);
    };
    for (const [area, moved, find] of [
      [this.pieces, "mouseover", inPieces],
      [this.ids, "mousemove", inIds],
    ]) {
      area.addEventListener(moved, (event) => find(event) >= 0 && on.point(this, find(event)));
      area.addEventListener("mouseleave", on.leave);
      area.addEventListener("click", (event) => {
        const index = find(event);
        if (index < 0 || !getSelection().isCollapsed) return;
        this.activate(index);
        on.open(this, index);
      });
    }
    const moveTo = (index) => {
      this.activate(index);
      on.point(this, this.active, true);
    };
    this.pieces.addEventListener("focus", () => {
      if (this.pieces.matches(":focus-visible")) moveTo(this.active);
    });
    this.pieces.addEventListener("blur", on.leave);
    this.pieces.addEventListener("keydown", (event) => {
      const action = {
        ArrowRight: () => moveTo(this.active + 1),
        ArrowLeft: () => moveTo(this.active - 1),
        Home: () => moveTo(0),
        End: () => moveTo(Infinity),
        ArrowDown: () => on.cross(this, 1),
        ArrowUp: () => on.cross(this, -1),
        Enter: () => on.open(this, this.active),
        " ": () => on.open(this, this.active),
      }[event.key];
      if (!action || !this.cells.length || event.altKey || event.ctrlKey || event.metaKey) return;
      event.preventDefault();
      action();
    });
  }

  /** Fading repaints the whole panel, so it waits until an answer is really late. */
  set busy(busy) {
    this.element.ariaBusy = busy;
    if (busy) {
      this.#staleTimer ??= setTimeout(() => this.element.classList.add("stale"), STALE_MS);
    } else {
      clearTimeout(this.#staleTimer);
      this.#staleTimer = null;
      this.element.classList.toggle("stale", false);
    }
  }

  /** `most` is the highest token count of any panel. */
  draw(most) {
    const { error, tokens, lost = {} } = this.reply;
    this.#part("error").hidden = !error;
    write(this.#part("error"), error ?? "");
    write(this.#part("count"), error ? "–" : number(tokens));
    write(this.#part("unit"), tokens === 1 ? "token" : "tokens");
    write(this.#part("rate"), tokens ? (this.question.bytes / tokens).toFixed(2) : "–");
    this.#part("meter").firstElementChild.style.width = `${tokens ? (100 * tokens) / most : 0}%`;
    const flags = Object.entries(lost).flatMap(([cause, count]) => {
      const [word, kind, title] = LOSSES[cause];
      return count ? [Object.assign(make("span", `flag ${kind}`, `${number(count)} ${word}`), { title })] : [];
    });
    if (tokens && !flags.length) flags.push(make("span", "flag", "nothing lost"));
    this.#part("losses").replaceChildren(...flags);
    this.light(null);
    this.#elements = drawCells(this.pieces, this.#paragraphs, this.cells);
    this.#drawIds();
  }

  #drawIds() {
    let listing = "";
    this.#idStarts = [0];
    for (const { ids } of this.cells) {
      for (const id of ids) listing += `${id} `;
      this.#idStarts.push(listing.length);
    }
    write(this.ids, listing);
  }

  activate(index) {
    this.active = Math.max(0, Math.min(index, this.cells.length - 1));
    byId(this.#activeId)?.removeAttribute("id");
    this.#elements[this.active]?.setAttribute("id", this.#activeId);
    this.pieces.setAttribute("aria-activedescendant", this.#activeId);
  }

  /** The first cell that reaches past this place in the text. */
  indexAt(place) {
    const found = this.cells.findIndex((cell) => !cell.label && Math.max(cell.end, cell.start + 1) > place);
    return found < 0 ? this.cells.length - 1 : found;
  }

  /** Light the cells that overlap a span, and their ids. Returns the first one's index. */
  light(span) {
    for (const element of this.#lit) element.classList.remove("lit");
    litIds.delete(this.#litRange);
    const touches = (cell) => cell === span || (!cell.label && cell.start < span.end && span.start < cell.end);
    const [first, last] = span ? [this.cells.findIndex(touches), this.cells.findLastIndex(touches)] : [-1, -1];
    this.#lit = first < 0 ? [] : this.#elements.slice(first, last + 1);
    for (const element of this.#lit) element.classList.add("lit");
    if (this.#idStarts[last + 1] > this.#idStarts[first]) {
      this.#litRange.setStart(this.ids.firstChild, this.#idStarts[first]);
      this.#litRange.setEnd(this.ids.firstChild, this.#idStarts[last + 1] - 1);
      litIds.add(this.#litRange);
    }
    return first;
  }

  /** Bring a cell and its ids into view, scrolling only their own boxes unless `inPage`. */
  reveal(index, inPage = false) {
    const element = this.#elements[index];
    if (!element) return;
    scrollTo(this.pieces, element);
    if (inPage) element.scrollIntoView({ block: "nearest" });
    if (!this.cells[index].ids.length) return;
    const ids = new Range();
    ids.setStart(this.ids.firstChild, this.#idStarts[index]);
    ids.setEnd(this.ids.firstChild, this.#idStarts[index] + 1);
    scrollTo(this.ids, ids);
  }
}

function scrollTo(box, target) {
  const [outer, inner] = [box.getBoundingClientRect(), target.getBoundingClientRect()];
  if (inner.top >= outer.top && inner.bottom <= outer.bottom) return;
  box.scrollTop += inner.top - outer.top - (outer.height - inner.height) / 2;
}
