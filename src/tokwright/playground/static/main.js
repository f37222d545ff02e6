// Joining the parts of the page.

import { request } from "./api.js";
import { Board } from "./board.js";
import { byId, make, notify } from "./dom.js";
import { showCount } from "./draw.js";
import { Editor } from "./editor.js";
import { readLink, writeLink } from "./link.js";
import { Shelf } from "./shelf.js";

// Each keystroke in a long text means encoding all of it again, so wait for a pause.
const PAUSE_MS = 250;

const state = await (await request("state")).json();
const editor = new Editor(state.limits.text, (typed) => update(typed && editor.inParts ? PAUSE_MS : 0));
const board = new Board(editor, state.causes);
const shelf = new Shelf(state, () => {
  board.show(shelf.shown.map((name) => shelf.all.get(name)));
  update();
});
let timer;

function update(delay = 0) {
  clearTimeout(timer);
  if (delay) timer = setTimeout(update, delay);
  else board.refresh();
  saveChoices();
}

function saveChoices() {
  document.body.classList.toggle("whitespace", byId("whitespace").checked);
  writeLink(editor.text, shelf.shown);
}

const samples = [];
for (const [label, texts] of Object.entries(state.presets)) {
  const options = Object.entries(texts).map(([name, text]) => new Option(name, samples.push(text) - 1));
  byId("presets").append(Object.assign(make("optgroup", "", ...options), { label }));
}
byId("presets").addEventListener("change", ({ target }) => target.value && editor.set(samples[target.value]));
byId("text").addEventListener("input", () => (byId("presets").value = ""));
byId("clear").addEventListener("click", () => (byId("presets").value = ""));
byId("whitespace").addEventListener("change", saveChoices);
for (const name of ["wrap", "parse"]) byId(name).addEventListener("change", () => update());
byId("next-difference").addEventListener("click", (event) => board.jump(event.shiftKey ? -1 : 1));
byId("close-inspector").addEventListener("click", () => board.unpin());

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  const typing = event.target.matches("textarea, select, input:not([type=checkbox], [type=range])");
  if (event.key === "Escape") board.unpin();
  if (event.key === "F8" || (event.key.toLowerCase() === "n" && !typing)) {
    event.preventDefault();
    board.jump(event.shiftKey ? -1 : 1);
  }
});

function restore() {
  const { text, names } = readLink();
  editor.set(text ?? samples[0]);
  shelf.restore(names);
}

addEventListener("hashchange", restore);
state.notes.forEach((note) => notify(note, note));
showCount(byId("key-split"), 3);
restore();
