// The text and the choices, kept in the URL's fragment, which a browser never sends anywhere.
// The tab's own storage has the text too, for a reload when the address cannot hold it.

import { byId, number } from "./dom.js";
import { inform, notify, withdraw } from "./notices.js";

const SWITCHES = ["whitespace", "wrap", "parse", "chat"];
const LONGEST = 50_000;
const LIMIT = `A link holds at most ${number(LONGEST)} characters`;
let timer;
let latest = null;
/** While the text is too long: a mark that tells its address from that of any other such text. */
let longMark = null;

/** Set the switches, and return the text and the tokenizers, each null if the link has none. */
export function readLink() {
  clearTimeout(timer);
  withdraw("link");
  longMark = null;
  const fields = new URLSearchParams(location.hash.slice(1));
  for (const name of SWITCHES) byId(name).checked = fields.get(name) === "1";
  const sources = fields.getAll("from");
  const named = fields.getAll("tok").map((name, i) => ({ name, source: sources[i] }));
  const tokenizers = named.length ? named.filter(({ name }) => name) : null;
  const text = kept() ?? fields.get("text");
  if (text === null && fields.has("long")) {
    inform("link:empty", `${LIMIT}, so this one has no text.`);
    return { text: "", tokenizers };
  }
  return { text, tokenizers };
}

/** The address waits for a pause, since browsers limit how often a page may change it. */
export function writeLink(text, tokenizers) {
  latest = text;
  if (text) withdraw("link:empty");
  if (text.length <= LONGEST) {
    withdraw("link:long");
    longMark = null;
  } else if (!longMark) {
    inform("link:long", `${LIMIT}, so the address no longer holds this text. This tab keeps it across a reload.`);
    longMark = crypto.randomUUID().slice(0, 8);
  }
  const fields = new URLSearchParams(tokenizers.length ? [] : [["tok", ""]]);
  for (const { name } of tokenizers) fields.append("tok", name);
  for (const { source } of tokenizers) fields.append("from", source ?? "");
  for (const name of SWITCHES) if (byId(name).checked) fields.set(name, "1");
  if (longMark) fields.set("long", longMark);
  else fields.set("text", text);
  clearTimeout(timer);
  timer = setTimeout(() => {
    history.replaceState(null, "", `#${fields}`);
    keep();
  }, 250);
}

function keep() {
  if (latest === null) return;
  try {
    sessionStorage.clear();
    sessionStorage.setItem(location.hash, latest);
  } catch {
    if (longMark) notify("link:long", `${LIMIT}, and this browser would not store the text. A reload will lose it.`);
  }
}

function kept() {
  try {
    return sessionStorage.getItem(location.hash);
  } catch {
    return null; // Storage is switched off.
  }
}

// What was typed since the last pause is in no address yet.
addEventListener("pagehide", keep);
