// The text and the choices, kept in the URL's fragment, which a browser never sends anywhere.

import { byId, notify, number } from "./dom.js";

const SWITCHES = ["whitespace", "wrap", "parse"];
const LONGEST = 50_000;
let timer;

/** Set the switches, and return the text and the tokenizers, each null if the link has none. */
export function readLink() {
  clearTimeout(timer);
  const fields = new URLSearchParams(location.hash.slice(1));
  for (const name of SWITCHES) byId(name).checked = fields.get(name) === "1";
  const names = fields.has("tok") ? fields.getAll("tok").filter(Boolean) : null;
  if (fields.has("long")) {
    notify("link", `A link holds at most ${number(LONGEST)} characters, so this one has no text.`, { bad: false });
  }
  return { text: fields.has("long") ? "" : fields.get("text"), names };
}

/** Waits for a pause, since browsers limit how often a page may change its address. */
export function writeLink(text, names) {
  clearTimeout(timer);
  timer = setTimeout(() => {
    const fields = new URLSearchParams((names.length ? names : [""]).map((name) => ["tok", name]));
    for (const name of SWITCHES) if (byId(name).checked) fields.set(name, "1");
    if (text.length <= LONGEST) fields.set("text", text);
    else fields.set("long", "1");
    history.replaceState(null, "", `#${fields}`);
  }, 250);
}
