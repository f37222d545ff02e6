// Cells as elements. Each paragraph is its own box, so that a keystroke repaints only one.

import { showCount } from "./counts.js";
import { make } from "./dom.js";

// Joiners, tags and variation selectors are left alone: they shape their neighbours.
const UNSEEN = /[\p{Cc}\p{Z}\p{Bidi_Control}\u00ad\u200b\u2060\ufeff]|^[\u200c\u200d]$/gu;

/** Bring `box` up to date, given the paragraphs that it holds. Returns each cell's element. */
export function drawCells(box, paragraphs, cells) {
  const wanted = [[]];
  for (const cell of cells) {
    cell.key ??= `${cell.ids.length} ${cell.label} ${cell.text}`;
    wanted.at(-1).push(cell);
    if (cell.text.endsWith("\n")) wanted.push([]);
  }
  const filled = wanted.filter((group) => group.length);
  patch(box, paragraphs, filled, isSameParagraph, drawParagraph);
  const elements = [];
  paragraphs.forEach((paragraph, i) => {
    if (!isSameParagraph(paragraph, filled[i])) {
      patch(paragraph.element, paragraph.parts, filled[i], isSameCell, drawCell);
      paragraph.isArranged = false;
    }
    paragraph.parts.forEach((part, k) => {
      const look = classOf(filled[i][k]);
      if (part.look !== look) part.element.className = part.look = look;
      elements.push(part.element);
    });
  });
  return elements;
}

const isSameCell = (part, cell) => part.key === cell.key;
const isSameParagraph = ({ parts }, cells) => parts.length === cells.length && parts.every((part, i) => isSameCell(part, cells[i]));

/** Replace only the children between the unchanged start and the unchanged end. */
function patch(parent, drawn, items, isSame, draw) {
  const shorter = Math.min(items.length, drawn.length);
  let [head, tail] = [0, 0];
  while (head < shorter && isSame(drawn[head], items[head])) head++;
  while (head + tail < shorter && isSame(drawn.at(-1 - tail), items.at(-1 - tail))) tail++;
  // A paragraph that has changed is kept, to be patched in its turn.
  while (head + tail < shorter && drawn[head].parts) head++;
  const fresh = items.slice(head, items.length - tail).map(draw);
  const next = tail ? drawn.at(-tail).element : null;
  for (const { element } of drawn.splice(head, drawn.length - head - tail, ...fresh)) element.remove();
  for (const { element } of fresh) parent.insertBefore(element, next);
}

function drawParagraph() {
  return { element: Object.assign(make("div", "paragraph"), { role: "none" }), parts: [] };
}

function classOf(cell) {
  if (cell.label) return "cell around wrapping";
  const lost = cell.cause === "unknown" || cell.cause === "dropped";
  return (
    (cell.around ? "cell around" : cell.ids.length ? `cell c${cell.colour}` : "cell") +
    (cell.ids.length > 1 ? " split" : "") +
    (cell.different ? " different" : "") +
    (lost ? " lost" : cell.cause ? " changed" : "")
  );
}

function drawCell(cell) {
  const element = make("span", "", ...contentOf(cell));
  element.role = "option";
  if (cell.ids.length > 1) showCount(element, cell.ids.length);
  return { element, key: cell.key, count: cell.ids.length };
}

export function contentOf({ text, label }) {
  if (!text) return [make("span", "mark", label ?? "▁")];
  const nodes = [];
  let done = 0;
  for (const { 0: char, index } of text.matchAll(UNSEEN)) {
    nodes.push(text.slice(done, index), unseen(char));
    done = index + 1;
  }
  return [...nodes, text.slice(done)].filter(Boolean);
}

function unseen(char) {
  const kind = { " ": "space", "\t": "tab", "\n": "newline" }[char];
  if (kind) return make("span", kind, char);
  if (/\p{Zs}/u.test(char)) return make("span", "space odd", char);
  const code = char.charCodeAt(0).toString(16).toUpperCase().padStart(4, "0");
  return make("span", "mark", char === "\r" ? "CR" : `U+${code}`);
}
