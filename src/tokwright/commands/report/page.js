const SIZES = { k: 1e3, M: 1e6 };

// A column of figures sorts by each cell's first number, and cells with none go last.
function sortBy(heading) {
  const body = heading.closest("table").tBodies[0];
  const sign = heading.ariaSort === "ascending" ? -1 : 1;
  const numeric = heading.matches(":not(.l), .ordered");
  const keyed = Array.from(body.rows, (row) => {
    const { textContent: text, dataset } = row.cells[heading.cellIndex];
    const digits = text.replaceAll(",", "").replace("−", "-").match(/-?\d[\d.]*[kM]?/)?.[0];
    const figure = dataset.rank ?? parseFloat(digits) * (SIZES[digits?.at(-1)] ?? 1);
    return { row, text, figure };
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

// A row is also found by the names that it does not show, such as its language's code.
document.addEventListener("input", ({ target }) => {
  const wanted = target.value.trim();
  const table = target.closest(".table");
  const rows = [...table.querySelectorAll("tbody tr")];
  for (const row of rows) {
    const texts = [row.dataset.also ?? "", ...Array.from(row.cells, (cell) => cell.textContent)];
    row.hidden = !texts.some((text) => text.toLowerCase().includes(wanted.toLowerCase()));
  }
  const isEmpty = rows.every((row) => row.hidden);
  table.querySelector("[role=status]").textContent = isEmpty ? `No row matches “${wanted}”.` : "";
});
