// Copying a panel's ids, or all that is known of its pieces.

import { post } from "./api.js";
import { notify, withdraw } from "./notices.js";

export async function copy(question, button) {
  withdraw("copy");
  // Safari allows a write only during the click, so the clipboard is handed a promise.
  const content = post("export", question).then(async (reply) => {
    return new Blob([await reply.blob()], { type: "text/plain" });
  });
  const [answer, writing] = await Promise.allSettled([content, write(content)]);
  if (answer.reason) return notify("copy", { ...answer.reason, message: `Nothing was copied. ${answer.reason.message}` });
  if (writing.reason) return notify("copy", "Nothing was copied: the browser does not let this page use the clipboard.");
  button.classList.add("done");
  setTimeout(() => button.classList.remove("done"), 1500);
}

const write = async (content) => navigator.clipboard.write([new ClipboardItem({ "text/plain": content })]);
