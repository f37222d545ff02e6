// One tokenizer's card.

import { reachOf } from "./cells.js";
import { byId, fromTemplate } from "./dom.js";
import { drawCells } from "./draw.js";
import { IdList } from "./ids.js";
import { wordsOf } from "./notices.js";
import { Summary } from "./summary.js";

const STALE_MS = 300;
let panelsMade = 0;

export class Panel {
  cells = [];
  /** The question that the cells answer, and its reply. */
  question = null;
  reply = null;
  /** The last reply about the whole text. */
  totals = null;
  active = 0;
  /** What is drawn: each has its element, and a part for each cell. */
  paragraphs = [];
  #summary;
  #elements = [];
  #staleTimer = null;
  #lit = [];
  #activeId = `active-${panelsMade++}`;

  /** `on` has the `cursor`, copy(key, whole, button) and rename(key, name). */
  constructor(on) {
    this.element = fromTemplate("panel");
    this.pieces = this.#part("pieces");
    this.ids = new IdList(this.#part("ids"));
    this.#summary = new Summary(this.#part("summary"), {
      seek: (cause, direction) => on.cursor.jump(direction, this, cause),
      rename: (name) => on.rename(this.about.key, name),
    });
    for (const kind of ["ids", "json"]) {
      const copy = this.#part(`copy-${kind}`);
      copy.addEventListener("click", () => on.copy(this.about.key, kind === "json", copy));
    }
    this.#listenToMouse(on.cursor);
    this.#listenToKeys(on.cursor);
  }

  describe(about) {
    this.about = about;
    this.element.ariaLabel = this.element.dataset.name = about.name;
    this.pieces.ariaLabel = `Pieces of ${about.name}`;
    this.#summary.describe(about);
    return this;
  }

  #part(name) {
    return this.element.querySelector(`.${name}`);
  }

  #listenToMouse(cursor) {
    const inPieces = (event) => this.#elements.indexOf(event.target.closest(".cell"));
    for (const [area, moved, find] of [
      [this.pieces, "mouseover", inPieces],
      [this.ids.element, "mousemove", (event) => this.ids.indexAt(event)],
    ]) {
      area.addEventListener(moved, (event) => find(event) >= 0 && cursor.point(this, find(event)));
      area.addEventListener("mouseleave", () => cursor.leave());
      area.addEventListener("click", (event) => {
        const index = find(event);
        if (index < 0 || !getSelection().isCollapsed) return;
        this.activate(index);
        cursor.open(this, index);
      });
    }
  }

  #listenToKeys(cursor) {
    const moveTo = (index) => {
      this.activate(index);
      cursor.step(this, this.active);
    };
    this.pieces.addEventListener("focus", () => {
      if (!this.pieces.matches(":focus-visible") || !this.cells.length) return;
      this.activate(this.active);
      cursor.point(this, this.active);
      this.reveal(this.active, true);
    });
    this.pieces.addEventListener("blur", () => cursor.leave());
    this.pieces.addEventListener("keydown", (event) => {
      const inspector = byId("inspector");
      const page = (step) => inspector.scrollBy(0, (step * inspector.clientHeight) / 2);
      const whileExplaining = {
        Tab: event.shiftKey ? null : () => inspector.focus(),
        PageDown: () => page(1),
        PageUp: () => page(-1),
      };
      const action = {
        ArrowRight: () => moveTo(this.active + 1),
        ArrowLeft: () => moveTo(this.active - 1),
        Home: () => moveTo(0),
        End: () => moveTo(Infinity),
        ArrowDown: () => cursor.cross(this, 1),
        ArrowUp: () => cursor.cross(this, -1),
        Enter: () => cursor.open(this, this.active),
        " ": () => cursor.open(this, this.active),
        ...(inspector.hidden ? {} : whileExplaining),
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
    const { error } = this.reply;
    this.#part("error").hidden = !error;
    this.#part("error").replaceChildren(...wordsOf(error ?? ""));
    this.element.classList.toggle("draft", this.question.draft);
    if (this.totals) this.#summary.draw(this.totals, most);
    this.light(null);
    this.#elements = drawCells(this.pieces, this.paragraphs, this.cells);
    this.ids.draw(this.cells);
  }

  activate(index) {
    this.active = Math.max(0, Math.min(index, this.cells.length - 1));
    byId(this.#activeId)?.removeAttribute("id");
    this.#elements[this.active]?.setAttribute("id", this.#activeId);
    this.pieces.setAttribute("aria-activedescendant", this.#activeId);
  }

  /** The first cell that reaches past this place in the text. */
  indexAt(place) {
    const found = this.cells.findIndex((cell) => !cell.label && reachOf(cell) > place);
    return found < 0 ? this.cells.length - 1 : found;
  }

  /** Light the cells that overlap a span, and their ids. Returns the first one's index. */
  light(span) {
    for (const element of this.#lit) element.classList.remove("lit");
    const overlaps = (cell) => !cell.around && !span.around && cell.start < span.end && span.start < cell.end;
    const touches = (cell) => cell === span || overlaps(cell);
    const [first, last] = span ? [this.cells.findIndex(touches), this.cells.findLastIndex(touches)] : [-1, -1];
    this.#lit = first < 0 ? [] : this.#elements.slice(first, last + 1);
    for (const element of this.#lit) element.classList.add("lit");
    this.ids.light(first, last);
    return first;
  }

  /** Bring a cell and its ids into view, scrolling only their own boxes unless `inPage`. */
  reveal(index, inPage = false) {
    const element = this.#elements[index];
    if (!element) return;
    scrollTo(this.pieces, element);
    if (inPage) element.scrollIntoView({ block: "nearest" });
    const ids = this.ids.rangeOf(index, index);
    if (ids) scrollTo(this.ids.element, ids);
  }
}

function scrollTo(box, target) {
  const [outer, inner] = [box.getBoundingClientRect(), target.getBoundingClientRect()];
  if (inner.top >= outer.top && inner.bottom <= outer.bottom) return;
  box.scrollTop += inner.top - outer.top - (outer.height - inner.height) / 2;
}
