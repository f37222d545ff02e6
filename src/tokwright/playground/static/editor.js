// The text box. It holds all of the text, so editing and undo are the browser's own.

import { byId, counted, write } from "./dom.js";
import { notify, withdraw } from "./notices.js";

// The blocks that Unicode sets aside for right-to-left scripts, in UTF-16, and the mark U+200F.
const RIGHT_TO_LEFT = /[\u0590-\u08ff\u200f\ufb1d-\ufdff\ufe70-\ufefc\ud802\ud803\ud83a\ud83b]/;
const encoder = new TextEncoder();
const bytesIn = (text) => encoder.encode(text).length;

export class Editor {
  /** As in the box, except that a sample or a link keeps its CRs until it is edited. */
  text = "";
  bytes = 0;
  #box = byId("text");
  #hasReturns = false;

  /** `on` has edited(growth), for a change of so many UTF-16 units, and moved(caret). */
  constructor(limit, on) {
    this.limit = limit;
    this.on = on;
    const box = this.#box;
    box.addEventListener("beforeinput", (event) => {
      this.#refuseExcess(event);
      // After the paste, this would lay all of it out a second time.
      if (RIGHT_TO_LEFT.test(event.data ?? "")) box.classList.add("two-way");
    });
    box.addEventListener("input", () => this.#take(box.value));
    for (const kind of ["selectionchange", "click"]) {
      box.addEventListener(kind, () => {
        if (this.focused && box.selectionStart === box.selectionEnd) on.moved(this.caret);
      });
    }
    byId("clear").addEventListener("click", () => {
      this.replace("");
      box.focus();
    });
  }

  get focused() {
    return document.activeElement === this.#box;
  }

  get caret() {
    let place = this.#box.selectionEnd;
    if (!this.#hasReturns) return place;
    for (const { index } of this.text.matchAll(/\r\n/g)) if (index < place) place++;
    return place;
  }

  /** Begin again with this text. */
  load(text) {
    this.#box.value = text;
    this.#toTop(text);
  }

  /** Put this text in place of the present one, as an edit that can be undone. */
  replace(text) {
    const { activeElement } = document;
    this.#box.focus();
    this.#box.select();
    // Nothing newer than execCommand adds to the browser's undo history.
    document.execCommand(text ? "insertText" : "delete", false, text.replace(/\r\n?/g, "\n"));
    this.#toTop(text);
    activeElement.focus();
  }

  #toTop(text) {
    this.#box.setSelectionRange(0, 0);
    this.#box.scrollTop = 0;
    this.#take(text);
  }

  #take(text) {
    const growth = text.length - this.text.length;
    [this.text, this.bytes] = [text.toWellFormed(), bytesIn(text)];
    this.#hasReturns = text.includes("\r");
    this.#box.classList.toggle("two-way", RIGHT_TO_LEFT.test(text));
    write(byId("size"), counted(this.bytes, "byte"));
    withdraw("text");
    this.on.edited(growth);
  }

  #refuseExcess(event) {
    const added = bytesIn(event.data ?? "");
    if (!added || this.bytes + added <= this.limit) return;
    const { selectionStart, selectionEnd, value } = this.#box;
    if (this.bytes + added - bytesIn(value.slice(selectionStart, selectionEnd)) <= this.limit) return;
    event.preventDefault();
    notify("text", `That would take the text past the limit of ${this.limit >> 20} MiB. Nothing was changed.`);
  }
}
