// A cell is what the page colours: whole characters that are also whole tokens.

const COLOURS = 6;

/** `base` is the place in the text that the reply counts from. */
export function cellsOf(reply, base, causes) {
  const { text, edges, token_edges: tokenEdges, byte_edges: byteEdges, message } = reply;
  // Bytes are shown for one cell at a time, so they are looked up only then.
  function hexOf(k) {
    const token = this.first - reply.first + k;
    return reply.hex.slice(2 * byteEdges[token], 2 * byteEdges[token + 1]);
  }
  const own = reply.causes.map((cause, i) => {
    const first = tokenEdges[i];
    return {
      start: base + edges[i],
      end: base + edges[i + 1],
      text: text.slice(edges[i] - edges[0], edges[i + 1] - edges[0]),
      first: reply.first + first,
      ids: reply.ids.slice(first, tokenEdges[i + 1]),
      hexOf,
      cause: causes[cause],
      // A template's cells, like BOS and EOS, stand for nothing that was typed.
      around: i < message[0] || i >= message[1],
    };
  });
  const wrapping = (at) => ({ id, label, hex }) => {
    return { start: base + at, end: base + at, text: "", ids: [id], hexOf: () => hex, label, around: true };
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

/** Where a cell stops mattering. One without text goes with the text that follows it. */
export const reachOf = ({ start, end }) => Math.max(end, start + 1);

/** Mark the cells in these spans, which the tokenizers cut differently. Both are in order. */
export function markDifferences(cells, spans) {
  let next = 0;
  for (const cell of cells) {
    while (spans[next]?.end <= cell.start) next++;
    cell.different = !cell.around && spans[next]?.start < reachOf(cell);
  }
}
