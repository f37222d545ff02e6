"""The page's files and the few questions that it can ask. Nothing here logs."""

import asyncio
import tempfile
from collections.abc import AsyncIterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

import msgspec
import numpy as np
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response, StreamingResponse
from starlette.routing import Route
from starlette.types import ASGIApp

from tokwright.core.data import Json
from tokwright.core.errors import TokwrightError
from tokwright.playground import drops, intake
from tokwright.playground.cells import Cells, characters_of
from tokwright.playground.differences import differences
from tokwright.playground.guard import guarded
from tokwright.playground.panel import Panel, Typed
from tokwright.playground.presets import presets
from tokwright.playground.refusals import TooLarge, refusal
from tokwright.playground.shelf import Shelf
from tokwright.tokenizer.base import Specials
from tokwright.tokenizer.model.patterns import PATTERNS
from tokwright.tokenizer.spans.align import CAUSES

MAX_TEXT_BYTES = 4 << 20
MAX_EXCERPT = 20_000
_MAX_BODY_BYTES = 6 * MAX_TEXT_BYTES + (1 << 16)  # JSON spells a control character in six
_STATIC = Path(__file__).parent / "static"
_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}
_TYPES |= {".svg": "image/svg+xml"}

T = TypeVar("T")
Count = Annotated[int, msgspec.Meta(ge=0, le=1 << 48)]


class _Question(msgspec.Struct):
    text: str
    tokenizers: Annotated[list[str], msgspec.Meta(min_length=1, max_length=1000)]
    """Their keys on the shelf."""
    specials: Specials = "text"
    wrap: bool = False
    chat: bool = False
    start: int = 0
    stop: int = MAX_EXCERPT
    """The UTF-16 units to show or to search from, or the tokens to explain."""
    whole: bool = False
    direction: Literal[-1, 1] = 1
    cause: str | None = None

    @property
    def typed(self) -> Typed:
        return Typed(self.text, self.specials, self.wrap, self.chat)


class _Change(msgspec.Struct):
    """To the shelf."""

    key: str = ""
    name: Annotated[str, msgspec.Meta(max_length=255)] = ""
    pattern: str | None = None
    files: list[tuple[str, Count]] = []
    load: str | None = None


def build_app(shelf: Shelf) -> ASGIApp:
    routes = [
        Route("/" + path.name.removesuffix("index.html"), partial(_file, path))
        for path in _STATIC.iterdir()
        if path.suffix in _TYPES
    ]
    routes.append(Route("/api/state", partial(_state, shelf)))
    routes.append(Route("/api/plan", _plan, methods=["POST"]))
    routes += [
        Route("/api/" + endpoint.__name__[1:], partial(endpoint, shelf), methods=["POST"])
        for endpoint in (_pieces, _find, _explain, _export, _add, _upload, _rename, _remove)
    ]
    handlers: Any = {TokwrightError: _refuse, msgspec.DecodeError: _refuse, Exception: _refuse}
    return guarded(Starlette(routes=routes, exception_handlers=handlers))


def _file(path: Path, request: Request) -> Response:
    return Response(path.read_bytes(), media_type=_TYPES[path.suffix])


def _state(shelf: Shelf, request: Request) -> Response:
    limits = {"text": MAX_TEXT_BYTES, "upload": intake.MAX_UPLOAD_BYTES}
    fixed = {"limits": limits, "causes": CAUSES, "patterns": list(PATTERNS), "presets": presets()}
    failures = {name: refusal(error) for name, error in shelf.failures.copy().items()}
    return _json(fixed | {"tokenizers": shelf.describe(), "failures": failures})


async def _pieces(shelf: Shelf, request: Request) -> Response:
    """One line of JSON for each tokenizer, as soon as that one is ready; then the differences."""
    asked = await _question(request)
    if not 0 <= asked.start <= asked.stop <= asked.start + MAX_EXCERPT:
        raise TokwrightError(f"ask for between 0 and {MAX_EXCERPT:,} characters at a time")
    await run_in_threadpool(characters_of, asked.text)  # Once, and not in each tokenizer's thread.
    answered: dict[str, Cells] = {}

    def pieces(key: str, panel: Panel) -> Json:
        answered[key] = cells = panel.cells(asked.typed)
        return panel.pieces(asked.typed, cells, asked.start, asked.stop)

    async def line(key: str) -> bytes:
        try:
            answer = await shelf.ask(key, partial(pieces, key))
        except TokwrightError as error:
            answer = {"error": refusal(error)}
        return msgspec.json.encode(answer | {"key": key}) + b"\n"

    def last_line() -> bytes:
        starts, ends = differences(tuple(answered[k] for k in asked.tokenizers if k in answered))
        shown = np.stack([starts, ends], axis=1)[(starts < asked.stop) & (ends > asked.start)]
        return msgspec.json.encode({"differences": len(starts), "spans": shown.tolist()}) + b"\n"

    async def lines() -> AsyncIterator[bytes]:
        tasks = [asyncio.create_task(line(key)) for key in dict.fromkeys(asked.tokenizers)]
        try:
            for task in asyncio.as_completed(tasks):
                yield await task
                await asyncio.sleep(0)  # to notice a hang-up, which asyncio would otherwise log
            yield await run_in_threadpool(last_line)
        finally:  # the page hangs up on a question that newer ones have overtaken
            for task in tasks:
                task.cancel()

    return StreamingResponse(lines(), media_type="application/x-ndjson")


async def _find(shelf: Shelf, request: Request) -> Response:
    """The nearest difference in the whole text, or loss of one cause. It goes round the ends."""
    asked, answered = await _question(request), []
    for key in asked.tokenizers:
        with suppress(TokwrightError):  # Its panel has said why.
            answered.append(await shelf.ask(key, lambda panel: panel.cells(asked.typed)))
    if asked.cause in CAUSES and answered:
        starts, ends = answered[0].spans_lost_to(asked.cause)
    else:
        starts, ends = await run_in_threadpool(differences, tuple(answered))
    if not len(starts):
        return _json(None)
    if asked.direction < 0:
        found = np.searchsorted(starts, asked.start) - 1
    elif asked.start == asked.stop:  # From a caret, the span that it stands in counts as well.
        found = np.searchsorted(np.maximum(ends, starts + 1), asked.stop, "right")
    else:
        found = np.searchsorted(starts, asked.stop)
    index = int(found) % len(starts)
    span = {"start": int(starts[index]), "end": int(ends[index])}
    return _json(span | {"index": index, "count": len(starts)})


async def _explain(shelf: Shelf, request: Request) -> Response:
    asked = await _question(request)
    arguments = (asked.typed, asked.start, asked.stop)
    return _json(await shelf.ask(asked.tokenizers[0], lambda panel: panel.explain(*arguments)))


async def _export(shelf: Shelf, request: Request) -> Response:
    asked = await _question(request)
    arguments = (asked.typed, asked.whole)
    return await shelf.ask(asked.tokenizers[0], lambda panel: _json(panel.export(*arguments)))


async def _add(shelf: Shelf, request: Request) -> Response:
    asked = await _body(request, _Change)
    tokenizer = await run_in_threadpool(intake.by_name, asked.name, asked.pattern)
    return _json(await run_in_threadpool(shelf.put, tokenizer, "fetched"))


async def _plan(request: Request) -> Response:
    return _json(drops.plan(await _body(request, list[str])))


async def _upload(shelf: Shelf, request: Request) -> Response:
    """The body is one tokenizer's files end to end, and `?about=` gives their names and sizes."""
    asked = msgspec.json.decode(request.query_params.get("about", "{}"), type=_Change)
    if not 0 < len(asked.files) <= intake.MAX_UPLOAD_FILES:
        raise TokwrightError(f"a tokenizer may have between 1 and {intake.MAX_UPLOAD_FILES} files")
    if sum(size for _, size in asked.files) > intake.MAX_UPLOAD_BYTES:
        raise TooLarge("the upload", intake.MAX_UPLOAD_BYTES)
    with tempfile.TemporaryDirectory(prefix="tokwright-", ignore_cleanup_errors=True) as folder:
        await intake.save(request.stream(), asked.files, Path(folder))
        arguments = (Path(folder), asked.load, asked.name, asked.pattern)
        tokenizer = await run_in_threadpool(intake.from_upload, *arguments)
        return _json(await run_in_threadpool(shelf.put, tokenizer, "dropped"))


async def _rename(shelf: Shelf, request: Request) -> Response:
    asked = await _body(request, _Change)
    return _json(shelf.rename(asked.key, asked.name))


async def _remove(shelf: Shelf, request: Request) -> Response:
    shelf.remove((await _body(request, _Change)).key)
    return _json({})


async def _question(request: Request) -> _Question:
    asked = await _body(request, _Question)
    if len(asked.text.encode()) > MAX_TEXT_BYTES:
        raise TooLarge("the text", MAX_TEXT_BYTES)
    return asked


async def _body(request: Request, shape: type[T]) -> T:
    body, stated = bytearray(), int(request.headers.get("content-length", 0))
    async for part in request.stream():
        body += part
        if max(stated, len(body)) > _MAX_BODY_BYTES:
            raise TooLarge("the text", MAX_TEXT_BYTES)
    return msgspec.json.decode(body, type=shape)


def _refuse(request: Request, error: Exception) -> Response:
    status = 413 if isinstance(error, TooLarge) else 400 if isinstance(error, ValueError) else 500
    return _json({"error": refusal(error)}, status)


def _json(content: Any, status: int = 200) -> Response:
    return Response(msgspec.json.encode(content), status, media_type="application/json")
