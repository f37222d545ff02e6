"""What a user does on the page, and reads off it."""

import base64
import json
from urllib.parse import urlencode

BYTES = {bytes([byte]): byte for byte in range(256)}
PHONE = {"width": 390, "height": 700}

# Whether the element's middle is what the eye would see at that point of the window.
IS_IN_SIGHT = """(selector) => {
  const element = document.querySelector(selector);
  const { x, y, width, height } = element?.getClientRects()[0] ?? {};
  return element && element.contains(document.elementFromPoint(x + width / 2, y + height / 2));
}"""


def visit(page, text, tok=("gpt2", "bert"), **switches):
    page.goto("/#" + urlencode({"text": text, "tok": tok, **switches}, doseq=True))
    settle(page)


def settle(page):
    page.wait_for_selector(".panel[aria-busy=false]")
    page.wait_for_selector("[aria-busy=true]", state="detached")


def reload(page):
    page.reload()
    settle(page)


def wait_for_link(page, part):
    page.wait_for_function("(part) => location.hash.includes(part)", arg=part)


def wait_to_see(page, selector):
    page.wait_for_function(IS_IN_SIGHT, arg=selector)


def panel(page, name, inside):
    return page.locator(f'.panel[data-name="{name}"] {inside}')


def ids(page, name):
    return list(map(int, panel(page, name, ".ids").inner_text().split()))


def select(page, start, end=None):
    script = "(box, span) => { box.focus(); box.setSelectionRange(...span); }"
    page.locator("#text").evaluate(script, [start, end or start])


def paste(page, text):
    page.evaluate("(text) => navigator.clipboard.writeText(text)", text)
    page.locator("#text").press("ControlOrMeta+V")


def copied(page, name, what):
    panel(page, name, f".copy-{what}").click()
    panel(page, name, f".copy-{what}.done").wait_for()
    return json.loads(page.evaluate("() => navigator.clipboard.readText()"))


def drop(page, *paths):
    """Drag real files or folders in from outside the browser."""
    session = page.context.new_cdp_session(page)
    data = {"items": [], "files": list(map(str, paths)), "dragOperationsMask": 1}
    for kind in ("dragEnter", "dragOver", "drop"):
        session.send("Input.dispatchDragEvent", {"type": kind, "x": 100, "y": 30, "data": data})


def write(path, content):
    """Write bytes, or anything else as JSON."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else json.dumps(content).encode())
    return path


def rank_file(path):
    return write(path, b"".join(base64.b64encode(t) + b" %d\n" % r for t, r in BYTES.items()))


def column(table, index):
    return table.locator(f"tbody td:nth-child({index})").all_text_contents()


def unfold(page, section, title):
    """Open one of a report's folded tables."""
    details = page.locator(f"{section} details", has=page.get_by_text(title, exact=True))
    details.locator("summary").click()
    return details
