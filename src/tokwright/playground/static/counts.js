// The number under a piece that is several tokens.

import { make } from "./dom.js";

const DIGIT_PX = 6;
const GAP_PX = 7;
const images = new Map();

/** The count is a background: any box inside a word would stop Arabic letters from joining. */
export function showCount(element, count) {
  if (!images.has(count)) {
    const canvas = Object.assign(make("canvas"), { width: 72, height: 30 });
    const pen = canvas.getContext("2d", { willReadFrequently: true });
    Object.assign(pen, { font: "bold 27px sans-serif", textAlign: "center", fillStyle: "#7f879b" });
    pen.fillText(count, 36, 26, 72);
    images.set(count, `url(${canvas.toDataURL()})`);
  }
  element.style.backgroundImage = `${images.get(count)}, none`;
}

/** Lower each count that would run into the one before it. */
export function staggerCounts(elements, cells) {
  // All is measured before anything is changed, so that the page is laid out once.
  const rooms = cells.map(({ ids }, i) => {
    return ids.length > 1 ? elements[i].offsetWidth - DIGIT_PX * `${ids.length}`.length : Infinity;
  });
  let isLow = false;
  elements.forEach((element, i) => {
    isLow = !isLow && (rooms[i - 1] + rooms[i]) / 2 < GAP_PX;
    element.toggleAttribute("data-low", isLow);
  });
}
