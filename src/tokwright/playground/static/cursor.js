// Moving among the pieces: pointing at one, having it explained, and going to a difference or a loss.

import { ask } from "./api.js";
import { reachOf } from "./cells.js";
import { byId, counted, number, write } from "./dom.js";
import { closeInspector, inspect, readOut } from "./inspector.js";
import { notify } from "./notices.js";

export class Cursor {
  /** Where in the text the user last was: a caret, which has no width, or a span. */
  #place = { start: 0, end: 0 };
  /** The panel and the cell that are being explained. */
  #pinned = null;
  #jumps = Promise.resolve();

  constructor(board) {
    this.board = board;
    const inspector = byId("inspector");
    byId("close-inspector").addEventListener("click", () => this.unpin());
    inspector.addEventListener("keydown", (event) => {
      if (event.key !== "Tab" || !event.shiftKey || event.target !== inspector) return;
      event.preventDefault();
      this.#pinned.panel.pieces.focus();
    });
    // The inspector takes its room from the page, and more of it once the explanation has come.
    new ResizeObserver(() => this.#pinned?.panel.reveal(this.#pinned.index, true)).observe(byId("page"));
  }

  /** Make this the place that the next search starts from. The panels show it when next drawn. */
  mark(place) {
    this.#place = { start: place, end: place };
  }

  /** Mark this place, and if it is a new one, scroll the panels to it now. */
  goTo(place) {
    if (this.#place.start === place && this.#place.end === place) return;
    this.mark(place);
    this.#revealPlace();
  }

  /** The panels have been drawn again. */
  restore() {
    this.#count();
    this.leave();
    if (!this.#pinned) this.#revealPlace();
  }

  #revealPlace() {
    for (const panel of this.board.panels) panel.reveal(panel.indexAt(this.#place.start));
  }

  #count(index) {
    const { differences } = this.board;
    const count = differences ? counted(differences, "difference") : "No differences";
    write(byId("differences"), index === undefined ? count : `${number(index + 1)} of ${count}`);
  }

  /** Go to the next difference, or with -1 the previous; given a panel and a cause, to such a loss. */
  jump(direction, panel, cause) {
    const { editor } = this.board;
    if (editor.focused) this.goTo(editor.caret);
    // Each starts where the last one ended, however quickly they are asked for.
    this.#jumps = this.#jumps.then(() => this.#jump(direction, panel, cause)).catch((error) => notify("server", error));
  }

  async #jump(direction, within, cause) {
    const { board } = this;
    const { typed } = board;
    const tokenizers = (within ? [within] : board.panels).map((panel) => panel.about.key);
    const { start, end: stop } = this.#place;
    const span = tokenizers.length && (await ask("find", { ...typed, tokenizers, start, stop, direction, cause }));
    if (!span || typed.text !== board.editor.text) return;
    if (board.excerpt.follow(span.start) || !board.isSettled) await board.refresh();
    const usable = board.panels.filter((panel) => panel.cells.length);
    const panel = within ?? usable.find(({ pieces }) => pieces === document.activeElement) ?? usable[0];
    if (!panel || typed.text !== board.editor.text) return;
    this.#focus(panel, span.start);
    this.#rest(span);
    if (cause) return;
    this.#light(span);
    this.#count(span.index);
  }

  #rest(span) {
    this.#place = { start: span.start, end: reachOf(span) };
  }

  #focus(panel, place) {
    panel.activate(panel.indexAt(place));
    panel.pieces.focus({ preventScroll: true });
    this.step(panel, panel.active);
  }

  /** Go to the same place in the next panel, or with -1 in the previous one. */
  cross(panel, step) {
    const usable = this.board.panels.filter(({ cells }) => cells.length);
    const other = usable[usable.indexOf(panel) + step];
    if (other) this.#focus(other, panel.cells[panel.active].start);
  }

  /** The mouse is on a cell, or the focus has come to its panel. */
  point(panel, index) {
    this.#light(panel.cells[index]);
  }

  leave() {
    this.#light(this.#pinned?.cell, false);
  }

  /** A key has moved to a cell. An open explanation follows it. */
  step(panel, index) {
    if (this.#pinned) return this.open(panel, index);
    this.#rest(panel.cells[index]);
    this.point(panel, index);
    panel.reveal(index, true);
  }

  open(panel, index) {
    const cell = panel.cells[index];
    this.#pinned = { panel, index, cell };
    this.#rest(cell);
    this.#light(cell);
    inspect(panel, cell);
    panel.reveal(index, true);
  }

  unpin() {
    if (!this.#pinned) return;
    if (byId("inspector").contains(document.activeElement)) this.#pinned.panel.pieces.focus();
    this.#pinned = null;
    closeInspector();
    this.leave();
  }

  #light(span, reveal = true) {
    const firsts = this.board.panels.map((panel) => panel.light(span));
    if (!span || span.ids) readOut(span);
    if (!reveal) return;
    this.board.panels.forEach((panel, i) => panel.element.matches(":hover") || panel.reveal(firsts[i]));
  }
}
