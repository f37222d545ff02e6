// The text. A browser takes seconds to lay out a megabyte, so a long one is edited part by part.

import { byId, counted, notify, number, tooLarge, write } from "./dom.js";

const PART = 4000;
const LONGEST_PART = 2 * PART;
const clusters = new Intl.Segmenter();
const encoder = new TextEncoder();

export class Editor {
  text = "";
  bytes = 0;
  start = 0;
  stop = 0;
  #box = byId("text");

  constructor(limit, changed) {
    this.limit = limit;
    this.changed = changed;
    const box = this.#box;
    box.addEventListener("beforeinput", (event) => this.#beforeInput(event));
    box.addEventListener("input", () => this.#input());
    box.addEventListener("paste", (event) => {
      this.#takeOver(event, event.clipboardData.getData("text/plain"));
    });
    for (const kind of ["copy", "cut"]) box.addEventListener(kind, (event) => this.#copy(event));
    byId("clear").addEventListener("click", () => {
      this.set("");
      box.focus();
    });
    byId("next-part").addEventListener("click", () => this.turn(1));
    byId("previous-part").addEventListener("click", () => this.turn(-1));
    byId("place").addEventListener("change", ({ target }) => {
      this.#showFrom(this.#cutNear(Math.min(target.valueAsNumber, this.text.length - PART)));
    });
  }

  get inParts() {
    return this.stop - this.start < this.text.length;
  }

  /** Where the user is typing, or null. */
  get caret() {
    return document.activeElement === this.#box ? this.start + this.#box.selectionEnd : null;
  }

  set(text, place = 0) {
    if (this.#accept(text)) this.#showFrom(text.length > LONGEST_PART ? this.#cutNear(place) : 0);
    else this.#show(this.start, this.stop);
  }

  /** Go to the next or the previous part. Returns whether there is one. */
  turn(direction) {
    if (direction > 0 ? this.stop === this.text.length : this.start === 0) return false;
    if (direction > 0) this.#showFrom(this.stop);
    else this.#show(this.#cutNear(this.start - PART), this.start);
    return true;
  }

  #accept(text) {
    const bytes = text.length > this.limit ? Infinity : encoder.encode(text).length;
    const fits = bytes <= this.limit;
    notify("text", fits ? "" : `${tooLarge("That text", this.limit)} Nothing was changed.`);
    if (fits) [this.text, this.bytes] = [text.toWellFormed(), bytes];
    return fits;
  }

  #showFrom(start) {
    const rest = this.text.length - start;
    this.#show(start, rest > LONGEST_PART ? this.#cutNear(start + PART) : this.text.length);
  }

  #show(start, stop) {
    [this.start, this.stop] = [start, stop];
    this.#box.value = this.text.slice(start, stop);
    this.#box.setSelectionRange(0, 0);
    this.#box.scrollTop = 0;
    this.#announce(false);
  }

  /** A place just before `place` that a token is unlikely to cross, and no character does. */
  #cutNear(place) {
    const from = place - PART / 4;
    if (from <= 0) return 0;
    const near = this.text.slice(from, place + 2);
    const gap = near.lastIndexOf("\n") + 1 || near.lastIndexOf(" ");
    return from + (gap > 0 ? gap : clusters.segment(near).containing(PART / 4).index);
  }

  #input() {
    const { value } = this.#box;
    const text = this.text.slice(0, this.start) + value + this.text.slice(this.stop);
    if (value.length > 2 * LONGEST_PART) return this.set(text, this.start);
    if (!this.#accept(text)) return this.#show(this.start, this.stop);
    this.stop = this.start + value.length;
    if (!value && text) this.set(text, this.start - PART);
    else this.#announce(true);
  }

  /** "Select all" means all of the text, not just the part on show. */
  get #allSelected() {
    const { selectionStart, selectionEnd, value } = this.#box;
    return this.inParts && selectionStart === 0 && selectionEnd === value.length;
  }

  #beforeInput(event) {
    if (event.data?.length > PART) this.#takeOver(event, event.data);
    if (!event.defaultPrevented && this.#allSelected && !event.inputType.startsWith("history")) {
      [this.text, this.start, this.stop] = [this.#box.value, 0, this.#box.value.length];
    }
  }

  /** Insert a long text ourselves, so that the box never holds it. */
  #takeOver(event, inserted) {
    const { selectionStart, selectionEnd, value } = this.#box;
    if (value.length + inserted.length <= LONGEST_PART || inserted.length <= PART) return;
    event.preventDefault();
    const before = this.text.slice(0, this.start) + value.slice(0, selectionStart);
    const after = value.slice(selectionEnd) + this.text.slice(this.stop);
    const plain = inserted.replace(/\r\n?/g, "\n"); // as the box would
    if (this.#allSelected) this.set(plain);
    else this.set(before + plain + after, before.length);
  }

  #copy(event) {
    if (!this.#allSelected) return;
    event.preventDefault();
    event.clipboardData.setData("text/plain", this.text);
    if (event.type === "cut") this.set("");
  }

  #announce(typed) {
    const { text, start, stop } = this;
    write(byId("size"), counted(this.bytes, "byte"));
    byId("pager").hidden = !this.inParts;
    if (this.inParts) {
      Object.assign(byId("place"), { max: text.length, value: start });
      byId("previous-part").ariaDisabled = start === 0;
      byId("next-part").ariaDisabled = stop === text.length;
      const range = `${number(start + 1)}–${number(stop)} of ${number(text.length)}`;
      write(byId("part"), `Showing ${range}. The counts cover the whole text.`);
    }
    this.changed(typed);
  }
}
