"""Starting and stopping the playground's server."""

import os
import socket
import sys
import threading
import webbrowser
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

import uvicorn

from tokwright.commands.options import Tokenizers
from tokwright.core.errors import TokwrightError, blame
from tokwright.playground.app import build_app
from tokwright.playground.shelf import Shelf
from tokwright.render.view import printable
from tokwright.tokenizer.loading import load_all, load_named

LOOPBACK = "127.0.0.1"
DEFAULT_PORT = 8642
# A byte-level BPE made for English, and a Unigram model made for a hundred languages.
DEFAULT_PAIR = ("gpt2", "FacebookAI/xlm-roberta-base")


def serve(
    tokenizers: Tokenizers = (),
    *,
    port: int | None = None,
    open_browser: bool = True,
    pattern: str | None = None,
) -> None:
    """The live playground: type, and see any number of tokenizers side by side.

    Without `tokenizers`, it starts with GPT-2 and XLM-R. Ctrl-C stops it.

    Args:
        port: The port on 127.0.0.1; 0 is any free one. Default: 8642 if it is free.
        open_browser: Open the page in a browser.

    Examples:
        >>> tokwright.serve("gpt2", port=0, open_browser=False)
        The playground is at http://127.0.0.1:.../ (Ctrl-C stops it)
    """
    if pattern is not None and not tokenizers:
        raise TokwrightError("--pattern is for a tokenizer that you name, and you named none")
    with listen(port) as listener:
        shelf = Shelf(load_all(tokenizers, pattern)) if tokenizers else _default_shelf()
        with running(shelf, listener) as address, suppress(KeyboardInterrupt):
            print(f"The playground is at {address} (Ctrl-C stops it)", flush=True)
            if open_browser:  # a text-mode browser would hold this thread
                threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
            while not threading.Event().wait(0.5):  # on Windows, Ctrl-C cannot end a longer wait
                pass


def listen(port: int | None) -> socket.socket:
    if port is None:
        with suppress(TokwrightError):
            return listen(DEFAULT_PORT)
        return listen(0)
    if not 0 <= port <= 65535:
        raise TokwrightError(f"--port must be between 0 and 65535, not {port}")
    try:
        listener = socket.create_server((LOOPBACK, port))
    except OSError as error:
        cause = os.strerror(error.errno or 0).lower()
        raise TokwrightError(f"port {port}: {cause}; choose another with --port") from None
    # Connections inherit this. Without it, a reply written in parts stalls for 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


@contextmanager
def running(shelf: Shelf, listener: socket.socket) -> Iterator[str]:
    """Serve from a thread, since a notebook's own event loop holds this one. Gives the address."""
    config = uvicorn.Config(
        build_app(shelf),
        log_config=None,
        log_level="critical",
        access_log=False,
        lifespan="off",
        ws="none",
        proxy_headers=False,
        timeout_keep_alive=600,
        timeout_graceful_shutdown=1,
    )
    server = uvicorn.Server(config)
    thread = threading.Thread(target=server.run, args=[[listener]], daemon=True)
    thread.start()
    try:
        yield f"http://{LOOPBACK}:{listener.getsockname()[1]}/"
    finally:
        server.should_exit = True
        thread.join()
        shelf.close()


def _default_shelf() -> Shelf:
    """Those of the usual pair that can be fetched. The page can add others."""
    with ThreadPoolExecutor() as pool:
        loading = {name: pool.submit(load_named, name, name) for name in DEFAULT_PAIR}
    shelf = Shelf([])
    for name, future in loading.items():
        try:
            with blame(f"Started without {name}"):
                shelf.put(future.result())
        except TokwrightError as error:
            shelf.failures[name] = error
            print(printable(str(error)), file=sys.stderr)
    return shelf
