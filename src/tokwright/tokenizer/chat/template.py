"""A chat template, rendered as `transformers`' `apply_chat_template` renders it.

Each thread that renders has a process to do it, which bounds an untrusted template and leaves
the other threads free to run.
"""

import atexit
import json
import marshal
import os
import pickle
import subprocess
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import numpy as np

from tokwright.core.errors import TokwrightError, blame
from tokwright.core.ragged import Ragged, as_array, offsets_of
from tokwright.tokenizer.model.config import Config

# Each limit is a fixed part, and a part that grows with the conversations' size in bytes.
SECONDS, _SECONDS_PER_BYTE = 5.0, 2e-6
_MEMORY, _MEMORY_PER_BYTE = 512 << 20, 64
_OUTPUT, _OUTPUT_PER_BYTE = 256 << 10, 16
# Time and memory are limited for each request, which holds at most this much or one conversation.
_REQUEST_CONVERSATIONS, _REQUEST_BYTES = 500, 1 << 20

Message = Mapping[str, object]


@dataclass(frozen=True)
class Conversation:
    messages: Sequence[Message]
    tools: Sequence[Mapping[str, object]] | None = None
    add_generation_prompt: bool = False


class TemplateFailed(TokwrightError):
    """A template refused a conversation, is faulty, or passed a limit."""

    reason: str
    index: int | None
    """Which of the conversations given it failed on, if that is known."""

    @classmethod
    def of(cls, reason: str, index: int | None) -> Self:
        error = cls(f"the chat template failed: {reason}")
        error.reason, error.index = reason, index
        return error


@dataclass(frozen=True)
class ChatTemplate:
    sources: Mapping[str, str]
    """Jinja by name. A conversation with tools takes `tool_use` if there is one, else `default`."""
    special_tokens: Mapping[str, str] = field(default_factory=dict)
    """The template's variables, such as `bos_token`."""

    @classmethod
    def of(cls, config: Config, source: str | None = None) -> Self | None:
        """The model's own template, or `source` in its place. None if there is neither."""
        sources = config.chat_templates if source is None else {"default": source}
        return cls(dict(sources), dict(config.special_tokens)) if sources else None

    def render(self, conversation: Conversation) -> str:
        """The text that the model is fed. Encode it with `specials="parse"` and add no BOS."""
        (texts,) = self.render_all([conversation])
        return texts.values.tobytes().decode()

    def render_all(self, conversations: Iterable[Conversation]) -> Iterator[Ragged]:
        """The UTF-8 of each conversation, a few megabytes at a time."""
        # `marshal` takes plain data only, so no object with methods can reach a template.
        with blame("a conversation holds something other than JSON"):
            packed = [marshal.dumps(fields) for fields in map(_fields, conversations)]
        sizes = np.fromiter(map(len, packed), np.int64, len(packed))
        offsets, first = offsets_of(sizes), 0
        while first < len(packed):
            fitting = int(np.searchsorted(offsets, offsets[first] + _REQUEST_BYTES))
            stop = min(fitting, first + _REQUEST_CONVERSATIONS, len(packed))
            size = int(offsets[stop] - offsets[first])
            texts, fault = _ask(
                templates=self.sources,
                variables=self.special_tokens,
                conversations=packed[first:stop],
                longest=(_OUTPUT + _OUTPUT_PER_BYTE * sizes[first:stop]).tolist(),
                seconds=SECONDS + _SECONDS_PER_BYTE * size,
                memory=_MEMORY + _MEMORY_PER_BYTE * size,
            )
            first += len(texts)
            if fault is not None:
                raise TemplateFailed.of(fault, first)
            yield texts


def _fields(conversation: Conversation) -> Any:
    return conversation.messages, conversation.tools, conversation.add_generation_prompt


# Renderers that wait for a request. Each ends when its input closes, as it does when we exit.
_idle: list[subprocess.Popen[bytes]] = []


def _ask(**request: object) -> tuple[Ragged, str | None]:
    renderer = _idle_renderer() or _start()
    assert renderer.stdin and renderer.stdout
    try:
        with suppress(BrokenPipeError):  # Then there is no answer, which is reported below.
            renderer.stdin.write(pickle.dumps(request))
            renderer.stdin.flush()
        head = renderer.stdout.readline()
        lengths, fault = json.loads(head) if head.endswith(b"\n") else ([], None)
        data = renderer.stdout.read(sum(lengths))
        if not (lengths or fault is not None) or len(data) < sum(lengths):
            raise _why_ended(renderer.wait())
    except BaseException:
        _stop(renderer)
        raise
    _idle.append(renderer)
    return Ragged(as_array(data), offsets_of(np.array(lengths, np.int64))), fault


def _why_ended(status: int) -> TokwrightError:
    if status < 0 or sys.platform == "win32":
        return TemplateFailed.of("it passed the limit on time or memory, and was stopped", None)
    return TokwrightError(f"the process that renders chat templates ended with status {status}")


def _idle_renderer() -> subprocess.Popen[bytes] | None:
    with suppress(IndexError):
        while (renderer := _idle.pop()).poll() is not None:
            _stop(renderer)
        return renderer
    return None


def _start() -> subprocess.Popen[bytes]:
    # It finds modules where we do, but never in the current folder, which may be a model's.
    paths = [str(path) for path in sys.path if Path(path).resolve() != Path.cwd()]
    paths.append(str(Path(__file__).parents[3]))
    return subprocess.Popen(
        [sys.executable, "-P", "-m", "tokwright.tokenizer.chat.renderer"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(paths)},
    )


def _stop(renderer: subprocess.Popen[bytes]) -> None:
    with suppress(BrokenPipeError), renderer:
        renderer.kill()


@atexit.register
def _stop_idle() -> None:
    while _idle:
        _stop(_idle.pop())


if hasattr(os, "register_at_fork"):  # Two processes must not share a renderer's pipes.
    os.register_at_fork(after_in_child=_idle.clear)
