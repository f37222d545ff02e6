// A column of figures sorts by each cell's first number, and cells with none go last.
function sortBy(heading) {
  const body = heading.closest("table").tBodies[0];
  const sign = heading.ariaSort === "ascending" ? -1 : 1;
  const numeric = !heading.classList.contains("l");
  const keyed = Array.from(body.rows, (row) => {
    const text = row.cells[heading.cellIndex].textContent;
    return { row, text, figure: parseFloat(text.replaceAll(",", "").match(/-?\d[\d.]*/)) };
  });
  keyed.sort((a, b) =>
    numeric
      ? isNaN(a.figure) - isNaN(b.figure) || sign * (a.figure - b.figure) || 0
      : sign * a.text.localeCompare(b.text, "en", { numeric: true }),
  );
  body.append(...keyed.map(({ row }) => row));
  for (const other of heading.parentNode.cells) other.ariaSort = null;
  heading.ariaSort = sign > 0 ? "ascending" : "descending";
}

document.addEventListener("click", ({ target }) => {
  const heading = target.closest("th");
  if (heading) sortBy(heading);
});

document.addEventListener("input", ({ target }) => {
  const wanted = target.value.toLowerCase();
  for (const row of target.closest(".table").querySelectorAll("tbody tr")) {
    row.hidden = !row.textContent.toLowerCase().includes(wanted);
  }
});

// Vega describes each mark for screen readers. As a title, the same words are a tooltip.
for (const mark of document.querySelectorAll("svg [aria-label]")) {
  const title = document.createElementNS(mark.namespaceURI, "title");
  title.textContent = mark.getAttribute("aria-label");
  mark.append(title);
}
