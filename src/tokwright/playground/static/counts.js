// The number under a piece that is several tokens.

import { make } from "./dom.js";

const DIGIT_PX = 6;
const GAP_PX = 7;
const styled = new Set();
const rules = new CSSStyleSheet();
document.adoptedStyleSheets.push(rules);

/** The count is a background: any box inside a word would stop Arabic letters from joining. */
export function showCount(element, count) {
  if (!styled.has(count)) {
    const canvas = Object.assign(make("canvas"), { width: 72, height: 30 });
    const pen = canvas.getContext("2d", { willReadFrequently: true });
    Object.assign(pen, { font: "bold 27px sans-serif", textAlign: "center", fillStyle: "#7f879b" });
    pen.fillText(count, 36, 26, 72);
    // A browser works a rule out once, but an element's own style again for each element.
    rules.insertRule(`[data-count="${count}"] { background-image: url(${canvas.toDataURL()}), none; }`);
    styled.add(count);
  }
  element.dataset.count = count;
}

/** In each paragraph that has changed, lower each count that would run into the one before it. */
export function staggerCounts(paragraphs) {
  const changed = paragraphs.filter(({ isArranged }) => !isArranged);
  for (const paragraph of changed) paragraph.isArranged = true;
  const parts = changed.flatMap((paragraph) => paragraph.parts);
  // All is measured before anything is changed, so that the page is laid out once.
  const rooms = parts.map(({ element, count }) => {
    return count > 1 ? element.offsetWidth - DIGIT_PX * `${count}`.length : Infinity;
  });
  let isLow = false;
  parts.forEach(({ element }, i) => {
    isLow = !isLow && (rooms[i - 1] + rooms[i]) / 2 < GAP_PX;
    element.toggleAttribute("data-low", isLow);
  });
}
