// A panel's ids, as text. An element for each would double what the browser has to lay out.

import { make, write } from "./dom.js";

// A keystroke lays out one block again. Each ends where a line of the text does.
const BLOCK_CHARS = 600;
const lit = new Highlight();
CSS.highlights.set("lit", lit);

export class IdList {
  /** For each cell: its block's index, and where its ids stand in that block. */
  #places = [];
  #litRange = null;

  constructor(element) {
    this.element = element;
  }

  draw(cells) {
    const blocks = [""];
    this.#places = cells.map(({ ids, text }) => {
      const block = blocks.length - 1;
      const start = blocks[block].length;
      for (const id of ids) blocks[block] += `${id} `;
      if (start > BLOCK_CHARS && text.endsWith("\n")) blocks.push("");
      return { block, start, end: blocks[block].length };
    });
    const { children } = this.element;
    while (children.length > blocks.length) this.element.lastChild.remove();
    blocks.forEach((text, i) => write(children[i] ?? this.element.appendChild(make("div")), text));
  }

  /** The index of the cell whose ids are under the mouse, or -1. */
  indexAt({ clientX, clientY }) {
    const caret = document.caretPositionFromPoint?.(clientX, clientY);
    const under = [...this.element.children].findIndex(({ firstChild }) => firstChild && firstChild === caret?.offsetNode);
    return this.#places.findLastIndex(({ block, start }) => block === under && start <= caret.offset);
  }

  /** The range of the ids of these cells, or null if they have none. */
  rangeOf(first, last) {
    const places = this.#places.slice(first, last + 1).filter(({ start, end }) => start < end);
    if (!places.length) return null;
    const range = new Range();
    const nodeOf = ({ block }) => this.element.children[block].firstChild;
    range.setStart(nodeOf(places[0]), places[0].start);
    range.setEnd(nodeOf(places.at(-1)), places.at(-1).end - 1);
    return range;
  }

  /** Light the ids of these cells, or with -1 none. */
  light(first, last) {
    if (this.#litRange) lit.delete(this.#litRange);
    this.#litRange = first < 0 ? null : this.rangeOf(first, last);
    if (this.#litRange) lit.add(this.#litRange);
  }
}
