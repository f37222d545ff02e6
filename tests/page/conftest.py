"""One Chromium for all of these tests, and for each test its own server and browser profile."""

import shutil
from contextlib import ExitStack
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright
from support import real, unavailable

from tokwright.playground.server import listen, running
from tokwright.playground.shelf import Shelf

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
QUIET += ["--disable-quic", "--no-first-run", "--disable-gpu"]
PATIENCE_MS = 60_000


class Server(ExitStack):
    address = None

    def start(self, *tokenizers):
        """Start again at the same address. A string is the short name of a real tokenizer."""
        self.close()
        shelf = Shelf(real(each) if isinstance(each, str) else each for each in tokenizers)
        port = urlsplit(self.address).port if self.address else 0
        self.address = self.enter_context(running(shelf, listen(port)))
        return shelf


@pytest.fixture
def server():
    with Server() as server:
        server.shelf = server.start("gpt2", "bert")
        yield server


@pytest.fixture(scope="package")
def chromium():
    if (program := shutil.which("chromium")) is None:
        unavailable("chromium is not on PATH")
    expect.set_options(timeout=PATIENCE_MS)
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=program, args=QUIET) as browser,
    ):
        yield browser


@pytest.fixture
def page(chromium, server):
    """Also checks that the page raised nothing and asked for nothing from elsewhere."""
    permissions, faults = ["clipboard-read", "clipboard-write"], []
    with chromium.new_context(base_url=server.address, permissions=permissions) as context:
        context.set_default_timeout(PATIENCE_MS)

        def logged(message):  # The browser also logs each request that the server refuses.
            # It fetches the icon when it likes, which may be while a test has the server down.
            url = message.location["url"]
            icon_missed = url.endswith("icon.svg") and "CONNECTION_REFUSED" in message.text
            if message.type == "error" and "/api/" not in url and not icon_missed:
                faults.append(message.text)

        context.on("console", logged)
        context.on("weberror", lambda error: faults.append(error.error))
        context.on(
            "request", lambda r: r.url.startswith((server.address, "data:")) or faults.append(r)
        )
        yield context.new_page()
    assert faults == []


@pytest.fixture
def visit(chromium, tmp_path):
    """Open a report. The test fails on any other request, any error or any planted script."""
    pages, events = [], []

    def open_report(report, **options):
        report.save(path := tmp_path / f"{len(pages)}.html")
        pages.append(page := chromium.new_page(offline=True, **options))
        page.on("request", lambda r: r.url == path.as_uri() or events.append(r.url))
        page.on("console", lambda message: events.append(message.text))
        page.on("pageerror", events.append)
        page.goto(path.as_uri())
        return page

    yield open_report
    for page in pages:
        assert page.evaluate("window.hit") is None
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
        page.close()
    assert events == []
