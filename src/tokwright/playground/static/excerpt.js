// The part of a long text that the panels show. A browser would take seconds to draw all of it.

import { byId, number, write } from "./dom.js";

const PART = 2000;
// A text of up to this length is shown whole.
const LONGEST = 8000;
// How near an end of the part the caret may come before the part moves.
const MARGIN = 200;

export class Excerpt {
  start = 0;
  stop = 0;
  #text = "";

  /** `turned` is called when the user chooses another part. */
  constructor(turned) {
    const turn = (start, stop) => {
      if (start >= stop) return;
      this.#set(start, stop);
      turned();
    };
    const turnTo = (start) => turn(start, this.#cutNear(start + PART));
    byId("next-part").addEventListener("click", () => turnTo(this.stop));
    byId("previous-part").addEventListener("click", () => turn(this.#cutNear(this.start - PART), this.start));
    byId("place").addEventListener("change", ({ target }) => {
      turnTo(this.#cutNear(Math.min(target.valueAsNumber, this.#text.length - PART)));
    });
  }

  get isPart() {
    return this.stop - this.start < this.#text.length;
  }

  /** The part grows and shrinks with typing, so that the rest of it need not be drawn again. */
  edited(text, growth, caret) {
    this.#text = text;
    const stop = this.stop + growth;
    if (text.length <= LONGEST) this.#set(0, text.length);
    else if (stop - this.start < PART / 2 || stop - this.start > LONGEST) this.#centre(caret);
    else this.#set(this.start, stop);
    this.follow(caret);
  }

  /** See that this place is well inside the part. Returns whether the part had to move. */
  follow(place) {
    const isBefore = this.start > 0 && place < this.start + MARGIN;
    const isAfter = this.stop < this.#text.length && place > this.stop - MARGIN;
    if (isBefore || isAfter) this.#centre(place);
    return isBefore || isAfter;
  }

  #centre(place) {
    const start = this.#cutNear(Math.min(place - PART / 2, this.#text.length - PART));
    this.#set(start, this.#cutNear(start + PART));
  }

  /** The start of a line or a word shortly before `place`, or an end of the text if that is near. */
  #cutNear(place) {
    const from = place - PART / 8;
    if (from <= 0) return 0;
    if (place + PART / 8 >= this.#text.length) return this.#text.length;
    const near = this.#text.slice(from, place);
    const gap = near.lastIndexOf("\n") + 1 || near.lastIndexOf(" ");
    return gap > 0 ? from + gap : place;
  }

  #set(start, stop) {
    [this.start, this.stop] = [start, stop];
    const { length } = this.#text;
    byId("pager").hidden = !this.isPart;
    if (!this.isPart) return;
    Object.assign(byId("place"), { max: length, value: start });
    byId("previous-part").ariaDisabled = start === 0;
    byId("next-part").ariaDisabled = stop === length;
    const range = `${number(start + 1)}–${number(stop)} of ${number(length)}`;
    write(byId("part"), `The panels show ${range}. Their counts cover all of it.`);
  }
}
