"""The page's files and the few questions that it can ask. Nothing here logs."""

import asyncio
import tempfile
from collections.abc import AsyncIterator, Callable
from functools import partial
from pathlib import Path
from typing import Annotated, Any, TypeVar

import msgspec
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response, StreamingResponse
from starlette.routing import Route
from starlette.types import ASGIApp

from tokwright.core.errors import PatternNeeded, TokwrightError, describe
from tokwright.playground import intake
from tokwright.playground.guard import guarded
from tokwright.playground.panel import Excerpt
from tokwright.playground.presets import presets
from tokwright.playground.shelf import Shelf
from tokwright.tokenizer.base import Specials, Tokenizer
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


class TooLarge(TokwrightError):
    def __init__(self, what: str, limit: int) -> None:
        super().__init__(f"{what} is larger than the limit of {limit >> 20} MiB")


class _Question(msgspec.Struct):
    text: str
    tokenizers: Annotated[list[str], msgspec.Meta(min_length=1, max_length=1000)]
    specials: Specials = "text"
    wrap: bool = False
    start: Count = 0
    stop: Count = MAX_EXCERPT
    """The UTF-16 units to show, or the tokens to explain."""
    whole: bool = False


class _Addition(msgspec.Struct):
    name: str = ""
    files: list[tuple[str, Count]] = []
    pattern: str | None = None


def build_app(shelf: Shelf) -> ASGIApp:
    routes = [
        Route("/" + path.name.removesuffix("index.html"), partial(_file, path))
        for path in _STATIC.iterdir()
        if path.suffix in _TYPES
    ]
    routes.append(Route("/api/state", partial(_state, shelf)))
    routes += [
        Route("/api/" + endpoint.__name__[1:], partial(endpoint, shelf), methods=["POST"])
        for endpoint in (_pieces, _explain, _export, _add, _upload, _remove)
    ]
    handlers: Any = {TokwrightError: _refuse, msgspec.DecodeError: _refuse, Exception: _refuse}
    return guarded(Starlette(routes=routes, exception_handlers=handlers))


def _file(path: Path, request: Request) -> Response:
    return Response(path.read_bytes(), media_type=_TYPES[path.suffix])


def _state(shelf: Shelf, request: Request) -> Response:
    limits = {"text": MAX_TEXT_BYTES, "upload": intake.MAX_UPLOAD_BYTES}
    fixed = {"limits": limits, "causes": CAUSES, "patterns": list(PATTERNS), "presets": presets()}
    return _json(fixed | {"tokenizers": shelf.describe(), "notes": shelf.notes})


async def _pieces(shelf: Shelf, request: Request) -> Response:
    """One line of JSON for each tokenizer, as soon as that one is ready."""
    asked = await _question(request)
    if not 0 <= asked.stop - asked.start <= MAX_EXCERPT:
        raise TokwrightError(f"ask for between 0 and {MAX_EXCERPT:,} characters at a time")
    excerpt = Excerpt.of(asked.text, asked.start, asked.stop)

    async def line(name: str) -> bytes:
        try:
            answer = await shelf.ask(name, lambda p: p.pieces(excerpt, asked.specials, asked.wrap))
        except TokwrightError as error:
            answer = {"error": str(error)}
        return msgspec.json.encode(answer | {"name": name}) + b"\n"

    async def lines() -> AsyncIterator[bytes]:
        tasks = [asyncio.create_task(line(name)) for name in dict.fromkeys(asked.tokenizers)]
        try:
            for task in asyncio.as_completed(tasks):
                yield await task
                await asyncio.sleep(0)  # to notice a hang-up, which asyncio would otherwise log
        finally:  # the page hangs up on a question that newer ones have overtaken
            for task in tasks:
                task.cancel()

    return StreamingResponse(lines(), media_type="application/x-ndjson")


async def _explain(shelf: Shelf, request: Request) -> Response:
    asked = await _question(request)
    arguments = (asked.text, asked.specials, asked.start, asked.stop)
    return _json(await shelf.ask(asked.tokenizers[0], lambda panel: panel.explain(*arguments)))


async def _export(shelf: Shelf, request: Request) -> Response:
    asked = await _question(request)
    arguments = (asked.text, asked.specials, asked.wrap, asked.whole)
    return await shelf.ask(asked.tokenizers[0], lambda panel: _json(panel.export(*arguments)))


async def _add(shelf: Shelf, request: Request) -> Response:
    asked = await _body(request, _Addition)
    return await _added(shelf, [partial(intake.by_name, asked.name, asked.pattern)])


async def _upload(shelf: Shelf, request: Request) -> Response:
    """The body is the files end to end, and `?about=` gives their names and sizes."""
    asked = msgspec.json.decode(request.query_params.get("about", "{}"), type=_Addition)
    if not 0 < len(asked.files) <= intake.MAX_UPLOAD_FILES:
        raise TokwrightError(f"send between 1 and {intake.MAX_UPLOAD_FILES} files at a time")
    if sum(size for _, size in asked.files) > intake.MAX_UPLOAD_BYTES:
        raise TooLarge("the upload", intake.MAX_UPLOAD_BYTES)
    with tempfile.TemporaryDirectory(prefix="tokwright-", ignore_cleanup_errors=True) as folder:
        await intake.save(request.stream(), asked.files, Path(folder))
        paths = intake.tokenizer_files(Path(folder))
        return await _added(shelf, [partial(intake.from_file, p, asked.pattern) for p in paths])


async def _remove(shelf: Shelf, request: Request) -> Response:
    shelf.remove((await _body(request, _Addition)).name)
    return _json({})


async def _added(shelf: Shelf, loaders: list[Callable[[], Tokenizer]]) -> Response:
    def put(load: Callable[[], Tokenizer]) -> Any:
        return shelf.put(load(), removable=True)

    added, errors, needs_pattern = [], [], False
    for load in loaders:
        try:
            added.append(await run_in_threadpool(put, load))
        except TokwrightError as error:
            errors.append(_for_the_page(error))
            needs_pattern |= isinstance(error, PatternNeeded)
    return _json({"added": added, "errors": errors, "needs_pattern": needs_pattern})


def _for_the_page(error: TokwrightError) -> str:
    """The page has a form where the command line has an option."""
    if isinstance(error, PatternNeeded):
        return f"{error.fault}: enter a regex or one of {', '.join(PATTERNS)}"
    return error.fault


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
    return _json({"error": describe(error)}, status)


def _json(content: Any, status: int = 200) -> Response:
    return Response(msgspec.json.encode(content), status, media_type="application/json")
