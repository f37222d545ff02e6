// Building the page. Strings only ever become text nodes, never markup.

export const byId = (id) => document.getElementById(id);

export function make(tag, className, ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  element.append(...children);
  return element;
}

export function button(label, action, className = "") {
  const element = make("button", className, label);
  element.addEventListener("click", action);
  return element;
}

/** Set an element's text, and leave its layout alone if that is the text it has. */
export function write(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

export const number = new Intl.NumberFormat("en").format;
export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
export const spacedHex = (hex) => hex.toUpperCase().replace(/..(?!$)/g, "$& ");

const notices = new Map();

/** Show a message in place of the last one on the same topic. No message takes that one away. */
export function notify(topic, message, { bad = true, action } = {}) {
  notices.get(topic)?.remove();
  notices.delete(topic);
  if (!message) return;
  const dismiss = button("×", () => notify(topic), "quiet");
  dismiss.ariaLabel = "Dismiss";
  const parts = [make("span", "", message), action ?? "", dismiss];
  notices.set(topic, make("div", bad ? "notice bad" : "notice", ...parts));
  byId("notices").append(notices.get(topic));
}

export const tooLarge = (what, limit) => `${what} is larger than the limit of ${limit >> 20} MiB.`;
