// What the foot of the page says about a piece: a line on hovering, the whole story on a click.

import { ask } from "./api.js";
import { byId, counted, make, number, spacedHex } from "./dom.js";
import { contentOf } from "./draw.js";
import { wordsOf } from "./notices.js";

const MOST_TOKENS = 64;
const CAUSES = {
  unknown: "The vocabulary cannot spell some of this, so it became the unknown token.",
  dropped: "Some of this left no token, and cannot be decoded.",
  normalized: "The normalizer rewrote this, so it decodes to other characters.",
  spacing: "Whitespace was added, removed or replaced here.",
};
const ORIGINS = {
  added: "An added token: it is matched in the text before the model runs.",
  lookup: "Found whole in the vocabulary. The merges alone would not reach it.",
  unexplained: "The merges are not shown: there are too many, or replaying them gave other ids.",
  Unigram: "Unigram has no merges. It takes the split whose pieces have the best total score.",
  WordPiece: "WordPiece has no merges. It takes the longest known piece, from the left.",
};
let asked = 0;

const sample = (cell) => make("bdi", "sample", ...contentOf({ ...cell, text: cell.text.slice(0, 200) }));
const note = (text) => make("p", "dim", text);
const stage = (title, ...content) => make("section", "", make("h3", "", title), ...content);
const symbol = (label, className = "") => make("bdi", `symbol ${className}`, label);
const breakable = (text) => text.split(/(?=[␣▁])/).flatMap((word) => [make("wbr"), word]);

export function readOut(cell) {
  byId("legend").hidden = Boolean(cell);
  if (!cell) return byId("readout").replaceChildren();
  const tokens = cell.ids.slice(0, MOST_TOKENS).map((id, i) => {
    return make("span", "token", make("b", "", `${id}`), " ", spacedHex(cell.hexOf(i)));
  });
  const cause = make("span", "dim", CAUSES[cell.cause] ?? (cell.around ? "No part of the text." : ""));
  byId("readout").replaceChildren(sample(cell), make("span", "", counted(cell.ids.length, "token")), ...tokens, cause);
}

export function closeInspector() {
  asked++;
  byId("inspector").hidden = true;
}

export async function inspect(panel, cell) {
  const turn = ++asked;
  const show = (...stages) => turn === asked && byId("stages").replaceChildren(...stages);
  byId("inspector").hidden = false;
  byId("inspector").scrollTop = 0;
  byId("inspector-title").replaceChildren(sample(cell), make("span", "dim", " in "), panel.about.name);
  if (cell.label) return show(note(`Id ${cell.ids[0]} is put around the text, and is no part of it.`));
  if (!cell.ids.length) return show(note(`No token stands for this. ${CAUSES[cell.cause] ?? ""}`));
  show(note("Working it out…"));
  const [start, stop] = [cell.first, cell.first + cell.ids.length];
  try {
    const story = await ask("explain", { ...panel.question.body, tokenizers: [panel.about.key], start, stop });
    show(...stagesOf(story, cell, panel.about.model));
  } catch (error) {
    show(make("div", "error", ...wordsOf(error)));
  }
}

function stagesOf({ normalizers, splits, normalized: [before, within, after], pretokens }, cell, model) {
  const isChosen = (index) => index >= cell.first && index < cell.first + cell.ids.length;
  const rows = pretokens.flatMap(({ first, tokens }) =>
    tokens.map(({ id, label, hex }, i) => {
      const columns = [symbol(label, isChosen(first + i) ? "made" : ""), make("b", "", `${id}`), spacedHex(hex)];
      return make("tr", "", ...columns.map((column) => make("td", "", column)));
    }),
  );
  const found = pretokens[0].pretoken !== null;
  const missing = splits ? "It could not be matched to the ids." : "None: the model is given the text unsplit.";
  return [
    stage(
      "Normalised text",
      make("p", "excerpt", ...breakable(before), make("mark", "", ...breakable(within)), ...breakable(after)),
      note(normalizers.length ? `After ${normalizers.join(", ")}.` : "There is no normalizer: the text is as typed."),
      note(CAUSES[cell.cause] ?? ""),
    ),
    stage(
      pretokens.length > 1 ? "Pre-tokens" : "Pre-token",
      make("p", "symbols", ...(found ? pretokens.map(({ pretoken }) => symbol(pretoken)) : [])),
      note(found ? "No token crosses a pre-token's edge." : missing),
    ),
    stage(model === "BPE" ? "Merges, in order" : "Model", ...pretokens.map((each) => making(each, model))),
    stage("Tokens, ids and bytes", make("table", "tokens", ...rows)),
  ];
}

function making({ origin, symbols, merges }, model) {
  if (origin !== "merges") return note(ORIGINS[origin] ?? ORIGINS[model] ?? "Each is looked up whole.");
  const parts = [...symbols];
  const row = (heading, made) => {
    const drawn = parts.map((part, i) => symbol(part, i === made ? "made" : ""));
    return make("tr", "", make("th", "", heading), make("td", "symbols", ...drawn));
  };
  const rows = [row("start")];
  for (const { rank, at, label } of merges) {
    parts.splice(at, 2, label);
    rows.push(row(`rank ${number(rank)}`, at));
  }
  return make("table", "merges", ...rows);
}
