// A cell is what the page colours: whole characters that are also whole tokens.

const COLOURS = 6;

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
