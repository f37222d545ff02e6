// Messages, at the foot of the page where they are always in view. A topic has one at a time.

import { button, byId, make } from "./dom.js";

const notices = new Map();

/** `what` is a sentence or an error. `action` is a control to go beside it. */
export function notify(topic, what, { bad = true, action = "", dismissed } = {}) {
  const close = button("×", () => {
    withdraw(topic);
    dismissed?.();
  }, "quiet");
  close.ariaLabel = "Dismiss";
  const notice = make("div", bad ? "notice bad" : "notice", make("div", "words", ...wordsOf(what)), action, close);
  notice.addEventListener("keydown", (event) => event.key === "Escape" && close.click());
  withdraw(topic);
  notices.set(topic, notice);
  byId("notices").append(notice);
  notice.scrollIntoView({ block: "nearest" });
}

export const inform = (topic, what, options) => notify(topic, what, { ...options, bad: false });

/** Take away the message on this topic, and those on its subtopics, which follow a colon. */
export function withdraw(topic) {
  for (const [other, notice] of notices) {
    if (other !== topic && !other.startsWith(`${topic}:`)) continue;
    if (notice.contains(document.activeElement)) byId("page").focus({ preventScroll: true });
    notice.remove();
    notices.delete(other);
  }
}

/** What a library itself said stays folded away, for a bug report. */
export function wordsOf(what) {
  if (!what.detail) return [what.message ?? what];
  return [what.message, make("details", "", make("summary", "", "Technical detail"), what.detail)];
}
