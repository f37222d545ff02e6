// The panels together: asking for pieces, drawing the newest, and moving among them.

import { lines, post } from "./api.js";
import { cellsOf, markDifferences } from "./cells.js";
import { byId, counted, notify, number, write } from "./dom.js";
import { closeInspector, inspect, readOut } from "./inspector.js";
import { Panel } from "./panel.js";

const MOST_IN_FLIGHT = 2;
// How long quick tokenizers wait for a slow one, so that the page usually changes once.
const PATIENCE_MS = 80;

export class Board {
  panels = [];
  #question = { turn: 0 };
  #inFlight = [];
  #differences = [];
  /** Where in the text the keyboard last was, and the piece that is being explained. */
  #place = null;
  #pinned = null;
  #timer = null;
  /** While looking for a difference in other parts of a long text: the direction. */
  #seeking = 0;

  constructor(editor, causes) {
    this.editor = editor;
    this.causes = causes;
  }

  show(tokenizers) {
    const on = {
      point: (panel, index, byKey) => this.#point(panel, index, byKey),
      leave: () => this.#light(this.#pinned?.cell),
      open: (panel, index) => this.#open(panel, index),
      cross: (panel, step) => this.#cross(panel, step),
      copy: (panel, whole, button) => this.#copy(panel, whole, button),
    };
    for (const panel of this.panels) panel.light(null);
    const kept = (about) => this.panels.find((panel) => panel.about === about);
    this.panels = tokenizers.map((about) => kept(about) ?? new Panel(about, on));
    byId("panels").replaceChildren(...this.panels.map((panel) => panel.element));
    byId("empty").hidden = tokenizers.length > 0;
    byId("stepper").hidden = tokenizers.length < 2;
  }

  async refresh() {
    const { text, bytes, start, stop } = this.editor;
    const choices = { specials: byId("parse").checked ? "parse" : "text", wrap: byId("wrap").checked };
    const tokenizers = this.panels.map((panel) => panel.about.name);
    const question = { turn: this.#question.turn + 1, text, bytes, start, stop, tokenizers, ...choices };
    if (text !== this.#question.text) [this.#seeking, this.#place] = [0, null];
    this.#question = question;
    this.unpin();
    if (!tokenizers.length) return;
    for (const panel of this.panels) panel.busy = true;
    const request = new AbortController();
    this.#inFlight.push(request);
    if (this.#inFlight.length > MOST_IN_FLIGHT) this.#inFlight.shift().abort();
    try {
      for await (const reply of lines(await post("pieces", question, request.signal))) {
        this.#receive(question, reply);
      }
      notify("server");
    } catch (error) {
      if (question === this.#question) notify("server", error.message);
    }
    this.#inFlight = this.#inFlight.filter((other) => other !== request);
  }

  #receive(question, reply) {
    const panel = this.panels.find(({ about }) => about.name === reply.name);
    if (!panel || panel.newest?.question.turn > question.turn) return;
    panel.newest = { question, reply };
    if (this.panels.every(({ newest }) => newest?.question.turn >= question.turn)) this.#draw();
    else this.#timer ??= setTimeout(() => this.#draw(), PATIENCE_MS);
  }

  #draw() {
    clearTimeout(this.#timer);
    this.#timer = null;
    const answered = this.panels.filter((panel) => panel.newest);
    for (const panel of answered.filter(({ newest, reply }) => newest.reply !== reply)) {
      const { question, reply } = Object.assign(panel, panel.newest);
      panel.cells = reply.error ? [] : cellsOf(reply, question.text, this.causes);
    }
    const turn = Math.max(...answered.map((panel) => panel.question.turn));
    const comparable = answered.filter(({ question, reply }) => question.turn === turn && !reply.error);
    this.#differences = markDifferences(comparable.map((panel) => panel.cells));
    const most = Math.max(...answered.map((panel) => panel.reply.tokens ?? 0));
    for (const panel of answered) {
      panel.draw(most);
      panel.busy = panel.question !== this.#question;
    }
    this.#countDifferences(-1);
    this.#light(null);
    const { caret } = this.editor;
    if (caret !== null) for (const panel of answered) panel.reveal(panel.indexAt(caret - 1));
    const settled = this.panels.every((panel) => panel.question === this.#question);
    if (this.#seeking && settled) this.jump(this.#seeking);
  }

  #countDifferences(current) {
    const { length } = this.#differences;
    const count = length ? counted(length, "difference") : "No differences";
    const where = this.editor.inParts ? " in this part" : "";
    write(byId("differences"), (current < 0 ? "" : `${number(current + 1)} of `) + count + where);
  }

  /** Go to the next difference, or with -1 to the previous one. */
  jump(direction) {
    const spans = this.#differences;
    const place = this.#place ?? -direction * Infinity;
    let index = direction > 0 ? spans.findIndex((s) => s.start > place) : spans.findLastIndex((s) => s.start < place);
    this.#seeking = 0;
    if (index < 0 && this.editor.inParts) {
      if (this.editor.turn(direction)) this.#seeking = direction;
      return;
    }
    if (!spans.length) return;
    if (index < 0) index = direction > 0 ? 0 : spans.length - 1;
    const span = spans[index];
    const usable = this.panels.filter((panel) => panel.cells.length);
    const panel = usable.find(({ pieces }) => pieces === document.activeElement) ?? usable[0];
    this.#focus(panel, span.start);
    this.#light(span, true);
    this.#countDifferences(index);
  }

  #focus(panel, place) {
    panel.activate(panel.indexAt(place));
    panel.pieces.focus({ preventScroll: true });
    this.#point(panel, panel.active, true);
  }

  #cross(panel, step) {
    const usable = this.panels.filter(({ cells }) => cells.length);
    const other = usable[usable.indexOf(panel) + step];
    if (other) this.#focus(other, panel.cells[panel.active].start);
  }

  #point(panel, index, byKey) {
    const cell = panel.cells[index];
    this.#light(cell, true);
    if (!byKey || !cell) return;
    this.#place = cell.start;
    if (this.#pinned) this.#open(panel, index);
    panel.reveal(index, true);
  }

  #light(span, reveal = false) {
    const firsts = this.panels.map((panel) => panel.light(span));
    if (!span || span.ids) readOut(span);
    if (!reveal) return;
    this.panels.forEach((panel, i) => panel.element.matches(":hover") || panel.reveal(firsts[i]));
  }

  #open(panel, index) {
    const cell = panel.cells[index];
    [this.#pinned, this.#place] = [{ panel, cell }, cell.start];
    this.#light(cell, true);
    inspect(panel, cell);
    panel.reveal(index, true);
  }

  unpin() {
    if (!this.#pinned) return;
    if (byId("inspector").contains(document.activeElement)) this.#pinned.panel.pieces.focus();
    this.#pinned = null;
    closeInspector();
    this.#light(null);
  }

  async #copy(panel, whole, button) {
    const { specials, wrap } = this.#question;
    const question = { text: this.editor.text, specials, wrap, whole, tokenizers: [panel.about.name] };
    // Safari allows a write only during the click, so the clipboard is handed a promise.
    const content = post("export", question).then(async (reply) => {
      return new Blob([await reply.blob()], { type: "text/plain" });
    });
    try {
      await Promise.all([content, navigator.clipboard.write([new ClipboardItem({ "text/plain": content })])]);
      button.classList.add("done");
      setTimeout(() => button.classList.remove("done"), 1500);
      notify("copy");
    } catch (error) {
      notify("copy", `Nothing was copied: ${error.message}`);
    }
  }
}
