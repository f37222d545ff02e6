// Joining the parts of the page.

import { request } from "./api.js";
import { Board } from "./board.js";
import { copy } from "./copy.js";
import { showCount } from "./counts.js";
import { Cursor } from "./cursor.js";
import { byId, make } from "./dom.js";
import { Editor } from "./editor.js";
import { Excerpt } from "./excerpt.js";
import { Intake } from "./intake.js";
import { readLink, writeLink } from "./link.js";
import { withdraw } from "./notices.js";
import { Shelf } from "./shelf.js";

const state = await (await request("state")).json();
const excerpt = new Excerpt(() => {
  cursor.mark(excerpt.start);
  board.refresh();
});
const editor = new Editor(state.limits.text, {
  edited(growth) {
    excerpt.edited(editor.text, growth, editor.caret);
    cursor.mark(editor.caret);
    board.refresh({ typing: Math.abs(growth) < 100 });
    saveChoices();
  },
  moved(caret) {
    if (excerpt.follow(caret)) board.refresh();
    cursor.goTo(caret);
  },
});
const board = new Board(editor, excerpt, state.causes, {
  asking() {
    cursor.unpin();
    withdraw("copy");
  },
  drawn: () => cursor.restore(),
  outdated: () => shelf.sync(),
});
const cursor = new Cursor(board);
const intake = new Intake(state, (about) => shelf.put(about));
const shelf = new Shelf(state, {
  changed() {
    board.show(shelf.shown, { cursor, copy: copyFrom, rename: (key, name) => shelf.rename(key, name) });
    board.refresh();
    saveChoices();
  },
  fetch: (name) => intake.fetch(name),
});

function copyFrom(key, whole, button) {
  copy({ ...board.typed, whole, tokenizers: [key] }, button);
}

function saveChoices() {
  for (const name of ["whitespace", "chat"]) document.body.classList.toggle(name, byId(name).checked);
  writeLink(editor.text, shelf.linked);
}

const samples = [];
for (const [label, texts] of Object.entries(state.presets)) {
  const options = Object.entries(texts).map(([name, text]) => new Option(name, samples.push(text) - 1));
  byId("presets").append(Object.assign(make("optgroup", "", ...options), { label }));
}
byId("presets").addEventListener("change", ({ target }) => {
  const { value } = target;
  if (value) editor.replace(samples[value]);
  target.value = value;
});
byId("text").addEventListener("input", () => (byId("presets").value = ""));
for (const name of ["whitespace", "wrap", "parse", "chat"]) byId(name).addEventListener("change", saveChoices);
for (const name of ["wrap", "parse", "chat"]) byId(name).addEventListener("change", () => board.refresh());
byId("previous-difference").addEventListener("click", () => cursor.jump(-1));
byId("next-difference").addEventListener("click", (event) => cursor.jump(event.shiftKey ? -1 : 1));

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  const typing = event.target.matches("textarea, select, input:not([type=checkbox], [type=range])");
  if (event.key === "Escape") cursor.unpin();
  if (event.key === "F8" || (event.key.toLowerCase() === "n" && !typing)) {
    event.preventDefault();
    cursor.jump(event.shiftKey ? -1 : 1);
  }
});

function restore() {
  const { text, tokenizers } = readLink();
  editor.load(text ?? samples[0]);
  shelf.restore(tokenizers);
}

addEventListener("hashchange", restore);
showCount(byId("key-split"), 3);
restore();
