// The panels together: asking for pieces, and drawing the newest.

import { lines, post } from "./api.js";
import { cellsOf, markDifferences } from "./cells.js";
import { staggerCounts } from "./counts.js";
import { byId } from "./dom.js";
import { notify, withdraw } from "./notices.js";
import { Panel } from "./panel.js";

const MOST_IN_FLIGHT = 2;
// How long quick tokenizers wait for a slow one, so that the page usually changes once.
const PATIENCE_MS = 80;
// Encoding a long text takes a while, so it waits for a pause in typing. Until then the panels
// show a draft, which is their part encoded with this much of the text on either side.
const PAUSE_MS = 400;
const DRAFT_CONTEXT = 500;
const RETRY_MS = 2000;

export class Board {
  panels = [];
  /** How many there are in the whole text. */
  differences = 0;
  #question = { turn: 0 };
  /** The newest question whose differences are known, and the spans of those in its part. */
  #compared = { turn: 0, spans: [] };
  #inFlight = [];
  #drawTimer = null;
  #askTimer = null;

  /** `on` has asking(), drawn() and outdated(), for when a tokenizer is gone from the server. */
  constructor(editor, excerpt, causes, on) {
    Object.assign(this, { editor, excerpt, causes, on });
  }

  /** The text and the switches, as every question states them. */
  get typed() {
    const specials = byId("parse").checked ? "parse" : "text";
    return { text: this.editor.text, specials, wrap: byId("wrap").checked, chat: byId("chat").checked };
  }

  get isSettled() {
    return !this.#question.draft && this.#compared.turn === this.#question.turn;
  }

  /** `on` is what a Panel takes. */
  show(tokenizers, on) {
    for (const panel of this.panels) panel.light(null);
    const kept = ({ key }) => this.panels.find((panel) => panel.about.key === key);
    this.panels = tokenizers.map((about) => (kept(about) ?? new Panel(on)).describe(about));
    const [box, elements] = [byId("panels"), this.panels.map((panel) => panel.element)];
    // Moving a panel would take away its focus and its scrolling.
    const isSame = elements.length === box.children.length && elements.every((each, i) => each === box.children[i]);
    if (!isSame) box.replaceChildren(...elements);
    byId("empty").hidden = tokenizers.length > 0;
    byId("stepper").hidden = tokenizers.length < 2;
  }

  /** Resolves when the answer is drawn, or a newer question has overtaken this one. */
  async refresh({ typing = false } = {}) {
    const question = (this.#question = this.#newQuestion(typing && this.excerpt.isPart));
    clearTimeout(this.#askTimer);
    this.on.asking();
    if (!this.panels.length) return;
    if (question.draft) this.#askLater(PAUSE_MS);
    for (const panel of this.panels) panel.busy = true;
    byId("stepper").ariaBusy = true;
    const request = new AbortController();
    this.#inFlight.push(request);
    if (this.#inFlight.length > MOST_IN_FLIGHT) this.#inFlight.shift().abort();
    try {
      for await (const reply of lines(await post("pieces", question.body, request.signal))) {
        if (reply.key) this.#receive(question, reply);
        else this.#finish(question, reply);
      }
      withdraw("server");
    } catch (error) {
      if (question === this.#question) this.#fail(error);
    }
    this.#inFlight = this.#inFlight.filter((other) => other !== request);
  }

  /** `base` is the place in the whole text where the text that is sent begins. */
  #newQuestion(draft) {
    const [{ text, bytes }, { start, stop }] = [this.editor, this.excerpt];
    const base = draft ? Math.max(start - DRAFT_CONTEXT, 0) : 0;
    const sent = draft ? text.slice(base, stop + DRAFT_CONTEXT).toWellFormed() : text;
    const tokenizers = this.panels.map((panel) => panel.about.key);
    const body = { ...this.typed, text: sent, start: start - base, stop: stop - base, tokenizers };
    return { turn: this.#question.turn + 1, draft, text, bytes, base, body };
  }

  #askLater(delay) {
    clearTimeout(this.#askTimer);
    this.#askTimer = setTimeout(() => this.refresh(), delay);
  }

  #fail(error) {
    notify("server", error);
    if (error.kind === "NoAnswer") this.#askLater(RETRY_MS);
  }

  #receive(question, reply) {
    const panel = this.panels.find(({ about }) => about.key === reply.key);
    if (!panel || panel.newest?.question.turn > question.turn) return;
    if (reply.error?.kind === "NotLoaded") this.on.outdated();
    panel.newest = { question, reply };
    this.#drawTimer ??= setTimeout(() => this.#draw(), PATIENCE_MS);
  }

  #finish({ turn, draft, text, base }, { differences, spans }) {
    if (turn < this.#compared.turn) return;
    this.#compared = { turn, text, spans: spans.map(([start, end]) => ({ start: base + start, end: base + end })) };
    if (!draft) this.differences = differences;
    this.#draw();
  }

  #draw() {
    clearTimeout(this.#drawTimer);
    this.#drawTimer = null;
    const answered = this.panels.filter((panel) => panel.newest);
    for (const panel of answered.filter(({ newest, reply }) => newest.reply !== reply)) {
      const { question, reply } = Object.assign(panel, panel.newest);
      panel.cells = reply.error ? [] : cellsOf(reply, question.base, this.causes);
      if (!question.draft) panel.totals = { ...reply, bytes: question.bytes, chat: question.body.chat };
    }
    const most = Math.max(...answered.map((panel) => panel.totals?.tokens ?? 0));
    for (const panel of answered) {
      const isCompared = panel.question.text === this.#compared.text && !panel.reply.rewritten;
      markDifferences(panel.cells, isCompared ? this.#compared.spans : []);
      panel.draw(most);
      panel.busy = panel.question !== this.#question;
    }
    staggerCounts(answered.flatMap((panel) => panel.paragraphs));
    byId("stepper").ariaBusy = !this.isSettled;
    this.on.drawn();
  }
}
