// A cell is what the page colours: whole characters that are also whole tokens.

import { make } from "./dom.js";

const COLOURS = 6;
// Joiners, tags and variation selectors are left alone: they shape their neighbours.
const UNSEEN = /[\p{Cc}\p{Z}\p{Bidi_Control}\u00ad\u200b\u2060\ufeff]|^[\u200c\u200d]$/gu;

export function cellsOf(reply, text, causes) {
  const { edges, token_edges: tokenEdges, byte_edges: byteEdges } = reply;
  const own = reply.causes.map((cause, i) => {
    const [start, end, first] = [edges[i], edges[i + 1], tokenEdges[i]];
    const ids = reply.ids.slice(first, tokenEdges[i + 1]);
    const bytes = ids.map((_, k) => reply.hex.slice(2 * byteEdges[first + k], 2 * byteEdges[first + k + 1]));
    const place = { start, end, first: reply.first + first };
    return { ...place, text: text.slice(start, end), ids, bytes, cause: causes[cause] };
  });
  const wrapping = (at) => ({ id, label, hex }) => {
    return { start: at, end: at, text: "", ids: [id], bytes: [hex], label };
  };
  const cells = [...reply.before.map(wrapping(edges[0])), ...own, ...reply.after.map(wrapping(edges.at(-1)))];
  // A colour follows from the text, so that a keystroke repaints only its own neighbourhood.
  let last;
  for (const cell of cells) {
    let hash = 0;
    for (let i = 0; i < cell.text.length; i++) hash = (hash * 31 + cell.text.charCodeAt(i)) % 9973;
    cell.colour = last = (hash + (hash % COLOURS === last)) % COLOURS;
  }
  return cells;
}

/** Mark the cells of the spans that the tokenizers cut differently, and return those spans. */
export function markDifferences(rows) {
  const inText = rows.map((cells) => cells.filter((cell) => !cell.label));
  const at = inText.map(() => 0);
  const spans = [];
  for (const cells of rows) for (const cell of cells) cell.different = false;
  while (inText.length > 1 && inText.every((cells, row) => at[row] < cells.length)) {
    const groups = inText.map(() => []);
    const start = inText[0][at[0]].start;
    const reach = (row) => groups[row].at(-1)?.end ?? start;
    let end = start + 1;
    for (let grown = true; grown; ) {
      grown = false;
      inText.forEach((cells, row) => {
        while (reach(row) < end && at[row] < cells.length) groups[row].push(cells[at[row]++]);
        if (reach(row) > end) [end, grown] = [reach(row), true];
      });
    }
    const cuts = groups.map((cells) => cells.map(cutOf).join());
    if (cuts.every((cut) => cut === cuts[0])) continue;
    spans.push({ start, end });
    for (const cell of groups.flat()) cell.different = true;
  }
  return spans;
}

/** Where a cell ends and how it divides inside. A word marker is no part of that. */
function cutOf({ end, bytes }) {
  const inner = bytes.slice(1).map((hex) => hex.length);
  return `${end}/${bytes.length}/${inner.join("+")}`;
}

export function classOf(cell) {
  if (cell.label) return "cell wrapping";
  const lost = cell.cause === "unknown" || cell.cause === "dropped";
  return (
    (cell.ids.length ? `cell c${cell.colour}` : "cell") +
    (cell.ids.length > 1 ? " split" : "") +
    (cell.different ? " different" : "") +
    (lost ? " lost" : cell.cause ? " changed" : "")
  );
}

export function drawCell(cell) {
  const element = make("span", classOf(cell), ...contentOf(cell));
  element.role = "option";
  if (cell.ids.length > 1) showCount(element, cell.ids.length);
  return element;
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

const counts = new Map();

/** The count is a background: any box inside a word would stop Arabic letters from joining. */
export function showCount(element, count) {
  if (!counts.has(count)) {
    const canvas = Object.assign(make("canvas"), { width: 72, height: 30 });
    const pen = canvas.getContext("2d", { willReadFrequently: true });
    Object.assign(pen, { font: "bold 27px sans-serif", textAlign: "center", fillStyle: "#767e90" });
    pen.fillText(count, 36, 26, 72);
    counts.set(count, `url(${canvas.toDataURL()})`);
  }
  element.style.backgroundImage = `${counts.get(count)}, none`;
}
