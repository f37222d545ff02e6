"""The playground in real Chromium: a keystroke against a minimal Gradio app, and long texts.

A keystroke is timed inside the page, from the key event to the end of the frame in which the last
of four tokenizers has changed. Every app gets the same tokenizers, text, keys and clock. Gradio
runs twice: with its defaults, and tuned, without its queue and its progress display.
"""

import os
import shutil
import statistics
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager

import regex
from harness import FLORES, RUNS, TOKWRIGHT, Command, python_with, tokenizer
from playwright.sync_api import Browser, Page, sync_playwright

NAMES = ("gpt2", "qwen3", "xlmr", "mbert")
KEYS = 15 * RUNS
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
QUIET += ["--disable-quic", "--no-first-run", "--disable-gpu"]

GRADIO_APP = """
import sys
import gradio as gr
from tokenizers import Tokenizer

tokenizers = [Tokenizer.from_file(path) for path in sys.argv[2:]]
tuning = dict(queue=False, show_progress="hidden") if sys.argv[1] == "tuned" else {}

def pieces(text):
    spans = [t.encode(text, add_special_tokens=False).offsets for t in tokenizers]
    return [[(text[a:b], str(i % 6)) for i, (a, b) in enumerate(row)] for row in spans]

with gr.Blocks(analytics_enabled=False) as app:
    box = gr.Textbox(lines=5)
    with gr.Row():
        outputs = [
            gr.HighlightedText(show_inline_category=False, elem_classes="pieces")
            for _ in tokenizers
        ]
    box.input(pieces, box, outputs, trigger_mode="always_last", **tuning)
app.launch(server_name="127.0.0.1", share=False)
"""

# Each key adds a letter, so a panel has caught up when it holds one more of that letter.
TIME_NEXT_KEY = """(key) => {
  const panels = () => [...document.querySelectorAll(".pieces")];
  const tally = (panel) => panel.textContent.split(key).length;
  const before = panels().map(tally);
  window.timed = new Promise((resolve) => addEventListener("keydown", ({ timeStamp }) => {
    const look = () => {
      if (!panels().every((panel, i) => tally(panel) > before[i])) return;
      watcher.disconnect();
      requestAnimationFrame(() => {
        const { port1, port2 } = new MessageChannel();
        port1.onmessage = () => resolve(performance.now() - timeStamp);
        port2.postMessage(0);
      });
    };
    const watcher = new MutationObserver(look);
    const changes = { subtree: true, childList: true, characterData: true };
    for (const panel of panels()) watcher.observe(panel, changes);
  }, { once: true, capture: true }));
}"""
WATCH_FRAMES = """() => {
  let last = (window.began = performance.now());
  window.longest = 0;
  if (window.watching) return;
  window.watching = requestAnimationFrame(function frame() {
    window.longest = Math.max(window.longest, performance.now() - last);
    last = performance.now();
    requestAnimationFrame(frame);
  });
}"""


@contextmanager
def page_of(browser: Browser, command: Command) -> Iterator[Page]:
    env = os.environ | {"GRADIO_ANALYTICS_ENABLED": "False", "PYTHONUNBUFFERED": "1"}
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=env) as server:
        try:
            found = (regex.search(r"http://127\.0\.0\.1:\d+", line) for line in server.stdout)
            address = next(filter(None, found))[0]
            context = browser.new_context(
                viewport={"width": 1400, "height": 1000},
                permissions=["clipboard-read", "clipboard-write"],
            )
            page = context.new_page()
            page.set_default_timeout(30_000)
            page.goto(address, wait_until="domcontentloaded")
            yield page
            context.close()
        finally:
            server.terminate()


def text_of(size: int, *languages: str) -> str:
    """About `size` bytes of FLORES, the languages taking turns line by line."""
    files = [(FLORES / f"devtest/{code}.txt").read_text("utf-8").split("\n") for code in languages]
    data = "\n".join(line for lines in zip(*files, strict=True) for line in lines).encode()
    return (data * (size // len(data) + 1))[:size].decode(errors="ignore")


def keystrokes(page: Page, text: str) -> list[float]:
    box = page.locator("textarea").first
    box.fill(text + " Zanzibar")
    page.wait_for_timeout(500)
    box.press("Space")
    page.wait_for_function(
        "() => [...document.querySelectorAll('.pieces')]"
        f".filter((p) => /Zanzibar/.test(p.textContent.replace(/\\s/g, ''))).length == {len(NAMES)}"
    )
    page.wait_for_timeout(2000)
    return timed_keys(page, 150)


def timed_keys(page: Page, pause: int) -> list[float]:
    times = []
    for i in range(KEYS + 3):
        key = "tokenizer"[i % 9]
        page.evaluate(TIME_NEXT_KEY, key)
        page.keyboard.press(key)
        times.append(page.evaluate("() => window.timed"))
        page.wait_for_timeout(pause + 7 * (i % 5))  # so that keys fall anywhere within a frame
    return times[3:]


def paste(page: Page, text: str) -> float:
    """Returns the milliseconds until every tokenizer has counted it."""
    page.evaluate("(text) => navigator.clipboard.writeText(text)", text)
    page.click("#clear")
    page.wait_for_timeout(500)
    page.evaluate(WATCH_FRAMES)
    page.keyboard.press("Control+V")
    page.wait_for_selector("#pager")
    page.wait_for_selector("[aria-busy=true]", state="detached")
    return page.evaluate("() => performance.now() - window.began")


def type_into_long_text(page: Page, name: str, text: str) -> None:
    """After a pause the whole text is encoded again, and a hesitant key comes meanwhile."""
    paste(page, text)
    print(f"\nA keystroke in {page.inner_text('#size')} of {name}, {KEYS} keys")
    for manner, pause in (("steadily", 150), ("hesitantly", 450)):
        deciles = statistics.quantiles(timed_keys(page, pause), n=10)
        print(f"  {manner:14} {deciles[4]:6.1f} ms median {deciles[8]:6.1f} ms at 90%")
    page.wait_for_selector("[aria-busy=true]", state="detached")
    began = time.perf_counter()
    page.keyboard.press("x")
    page.wait_for_selector("[aria-busy=true]", state="detached")
    print(f"  all four counted {1000 * (time.perf_counter() - began):.0f} ms after the last key")


def paste_megabyte(page: Page, text: str) -> None:
    took = paste(page, text)
    page.wait_for_timeout(500)
    counts = ", ".join(page.locator(".count").all_inner_texts())
    print(f"\nPasting {page.inner_text('#size')} in four scripts ({counts} tokens)")
    print(f"  all four counted after {took:7.0f} ms")
    print(f"  longest frame          {page.evaluate('() => window.longest'):7.0f} ms")
    page.evaluate("() => (window.longest = 0)")
    page.keyboard.type("still typing", delay=80)
    page.wait_for_timeout(400)
    page.wait_for_selector("[aria-busy=true]", state="detached")
    print(f"  longest frame, typing  {page.evaluate('() => window.longest'):7.0f} ms")


def main() -> None:
    paths = [tokenizer(name) for name in NAMES]
    gradio = [python_with("gradio", "tokenizers<0.24"), "-c", GRADIO_APP]
    ours = [*TOKWRIGHT, "serve", *(f"{p.stem}={p}" for p in paths), "--port", "0", "--no-open"]
    scripts = ("eng_Latn", "hin_Deva", "arb_Arab", "zho_Hans")
    texts = {"English": text_of(2048, "eng_Latn"), "four scripts": text_of(2048, *scripts)}
    times = {}
    with sync_playwright() as playwright:
        # Gradio's page asks for fonts from the web. Here no name resolves, so nothing waits.
        offline = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=[*QUIET, offline]
        )
        for app, mode in (("Gradio", "default"), ("Gradio, tuned", "tuned")):
            with page_of(browser, [*gradio, mode, *paths]) as page:
                times[app] = {name: keystrokes(page, text) for name, text in texts.items()}
        with page_of(browser, ours) as page:
            page.wait_for_selector(".cell")
            times["tokwright"] = {name: keystrokes(page, text) for name, text in texts.items()}
            type_into_long_text(page, "English", text_of(300_000, "eng_Latn"))
            type_into_long_text(page, "four scripts", text_of(300_000, *scripts))
            type_into_long_text(page, "one line", text_of(300_000, "eng_Latn").replace("\n", " "))
            paste_megabyte(page, text_of(1 << 20, *scripts))
    for name in texts:
        print(f"\nA keystroke in 2 KB of {name}, {len(NAMES)} tokenizers, {KEYS} keys")
        for app, by_text in times.items():
            median, high = (statistics.quantiles(by_text[name], n=10)[i] for i in (4, 8))
            share = median / statistics.median(times["Gradio"][name])
            print(f"  {app:14} {median:6.1f} ms median {high:6.1f} ms at 90% {share:6.2f}x")


if __name__ == "__main__":
    main()
