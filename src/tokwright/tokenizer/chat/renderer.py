"""The process in which templates run.

Jinja's sandbox keeps a template from files and from Python, but one expression can still take
hours or all memory. Only the system can stop that, so templates get a process with limits.

A request is a pickled dict. The answer is a line of JSON, `[lengths, fault]`, and then the texts.
It covers the first conversations only, if the next has a fault or the texts have grown large.
"""

import faulthandler
import gc
import json
import marshal
import pickle
import signal
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import NoReturn

from jinja2 import TemplateSyntaxError

from tokwright.core.errors import describe
from tokwright.tokenizer.chat.dialect import render

_ANSWER_BYTES = 8 << 20


class _OutOfTime(BaseException):
    """Not an Exception, which Jinja would swallow while it folds constants."""


def serve() -> None:
    gc.freeze()
    answers = sys.stdout.buffer
    while True:
        try:
            request = pickle.load(sys.stdin.buffer)
        except EOFError:
            return
        texts, fault = _answer(**request)
        answers.write(json.dumps([list(map(len, texts)), fault]).encode() + b"\n")
        answers.write(b"".join(texts))
        answers.flush()


def _answer(
    templates: Mapping[str, str],
    variables: Mapping[str, object],
    conversations: list[bytes],
    longest: list[int],
    seconds: float,
    memory: int,
) -> tuple[list[bytes], str | None]:
    texts: list[bytes] = []
    size = 0
    try:
        with _limited(seconds, memory):
            for conversation, limit in zip(conversations, longest, strict=True):
                text = _utf8(render(templates, variables, *marshal.loads(conversation)))
                if len(text) > limit:
                    return texts, f"it writes more than the limit of {limit:,} bytes"
                texts.append(text)
                size += len(text)
                if size > _ANSWER_BYTES:
                    break
    except _OutOfTime:
        if len(texts) < len(conversations):
            return texts, f"it takes longer than the limit of {seconds:.0f} s"
    except MemoryError:
        return texts, f"it needs more memory than the limit of {memory >> 20:,} MiB"
    except TemplateSyntaxError as error:
        return texts, f"it is not valid Jinja, at line {error.lineno}: {describe(error)}"
    except Exception as error:
        return texts, describe(error)
    return texts, None


def _utf8(text: str) -> bytes:
    try:
        return text.encode()
    except UnicodeEncodeError:
        return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace").encode()


@contextmanager
def _limited(seconds: float, memory: int) -> Iterator[None]:
    """Time is processor time, so that a busy machine refuses nothing that an idle one takes."""
    if sys.platform == "win32":  # It has neither limit, so a watchdog ends the process.
        faulthandler.dump_traceback_later(4 * seconds, exit=True)
        try:
            yield
        finally:
            faulthandler.cancel_dump_traceback_later()
        return
    import resource

    for kind, limit in ((resource.RLIMIT_AS, memory), (resource.RLIMIT_CORE, 0)):
        with suppress(ValueError):  # The limit is lower already, or the system has none.
            resource.setrlimit(kind, (limit, resource.getrlimit(kind)[1]))
    signal.signal(signal.SIGPROF, _interrupt)
    signal.setitimer(signal.ITIMER_PROF, seconds)
    # One long call into C never sees the first signal. This one ends the process.
    signal.setitimer(signal.ITIMER_VIRTUAL, 1.5 * seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)


def _interrupt(*_: object) -> NoReturn:
    raise _OutOfTime


if __name__ == "__main__":
    serve()
