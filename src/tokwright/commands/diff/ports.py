"""A side that only gives ids: a program, or a Python function.

Only `diff` opens one. `load` knows nothing of them, so no file or request can start a program.
"""

import codecs
import json
import operator
import os
import shlex
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from typing import Annotated

import msgspec

from tokwright.commands.diff.program import Program
from tokwright.core.errors import TokwrightError, blame, describe
from tokwright.core.files import split_label
from tokwright.render.view import shorten
from tokwright.tokenizer.base import Tokenizer
from tokwright.tokenizer.loading import load_all
from tokwright.tokenizer.model.vocabulary import MAX_ID

_PREFIX = "cmd:"
_TIMEOUT, _LONGEST_TIMEOUT = 20.0, 86_400
_IDS = list[Annotated[int, msgspec.Meta(ge=0, lt=MAX_ID)]]
_decode_ids = msgspec.json.Decoder(_IDS).decode
# An answer may take this many bytes, and this many more for each character of the text.
_ANSWER_BYTES, _BYTES_PER_CHARACTER = 1 << 20, 256
_REMEMBERED = 4096


class Port(ABC):
    format: str

    def __init__(self, name: str) -> None:
        self.name = name
        # Shards are worked on by several threads, and a port is asked by one at a time.
        self._lock = threading.Lock()
        self._answers: dict[tuple[str, str], list[int]] = {}

    def encode(self, text: str, specials: str) -> list[int]:
        """Shrinking comes back to the same texts, so their answers are remembered."""
        if (text, specials) not in self._answers:
            if len(self._answers) == _REMEMBERED:
                self._answers.clear()
            [self._answers[text, specials]] = self.encode_batch([text], specials)
        return self._answers[text, specials]

    def encode_batch(self, texts: list[str], specials: str) -> list[list[int]]:
        with self._lock:
            return self._ask(texts, specials) if texts else []

    def signature(self) -> dict[str, str]:
        """Nothing that we can hash fixes a port's ids."""
        return {"name": self.name, "sha256": "", "format": self.format, "engine": self.format}

    def failure(self, text: str, fault: str, advice: str | None = None) -> TokwrightError:
        return TokwrightError(f"{self.name} {fault} on the input {shorten(text, 200)!r}", advice)

    @abstractmethod
    def _ask(self, texts: list[str], specials: str) -> list[list[int]]: ...


class FunctionPort(Port):
    format = "function"

    def __init__(self, function: Callable[[str], Iterable[int]]) -> None:
        super().__init__(getattr(function, "__name__", type(function).__name__))
        self._function = function

    def _ask(self, texts: list[str], specials: str) -> list[list[int]]:
        return list(map(self._call, texts))

    def _call(self, text: str) -> list[int]:
        try:
            answer = self._function(text)
        except (KeyboardInterrupt, MemoryError):
            raise
        except BaseException as error:  # A Rust panic is not an Exception.
            raise self.failure(text, f"raised {type(error).__name__}", describe(error)) from error
        try:
            return msgspec.convert(list(map(operator.index, answer)), _IDS)
        except (TypeError, msgspec.ValidationError):
            shown = shorten(repr(answer), 60)
            raise self.failure(text, f"returned {shown}, not a list of ids,") from None


class ProgramPort(Port):
    format = "program"

    def __init__(self, name: str, arguments: list[str], timeout: float) -> None:
        super().__init__(name)
        self.arguments = arguments
        with blame(name):
            self._program = Program(arguments, timeout)
        self._failed: TokwrightError | None = None
        self._last_text = ""

    @contextmanager
    def running(self) -> Iterator["ProgramPort"]:
        """However the block ends, nothing of the program is left."""
        try:
            yield self
            self._program.finish()
            self._refuse_more()
        finally:
            self._program.stop()

    def _ask(self, texts: list[str], specials: str) -> list[list[int]]:
        # After one fault the answers are out of step, so every thread reports that fault.
        if self._failed:
            raise self._failed
        # The lines are ASCII, because some readers also end a line at U+2028 or U+0085.
        lines = (f'{{"text": {json.dumps(text)}, "specials": "{specials}"}}\n' for text in texts)
        self._program.send("".join(lines).encode())
        self._last_text = texts[-1]
        try:
            answers = list(map(self._answer, texts))
            self._refuse_more()
        except TokwrightError as error:
            self._failed = error
            raise
        return answers

    def _answer(self, text: str) -> list[int]:
        try:
            line = self._program.read_line(_ANSWER_BYTES + _BYTES_PER_CHARACTER * len(text))
        except TokwrightError as error:
            raise self.failure(text, error.fault, error.advice) from None
        try:
            return _decode_ids(line.removeprefix(codecs.BOM_UTF8))
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            shown = shorten(line.decode(errors="replace").removesuffix("\r"), 60)
            # The one wrong item of a long list is seldom in the part that is shown.
            why = str(error) if isinstance(error, msgspec.ValidationError) else None
            raise self.failure(text, f"printed {shown!r}, not a JSON list of ids,", why) from None

    def _refuse_more(self) -> None:
        if self._program.has_more:
            raise self.failure(self._last_text, "printed more lines than it was sent, before or")


Side = Tokenizer | Port


@contextmanager
def open_sides(
    specs: list[object], pattern: str | None, timeout: float | None
) -> Iterator[list[Side]]:
    """Programs start first, so that they load while the tokenizers do."""
    commands = list(map(_command_of, specs))
    if timeout is not None and not any(commands):
        raise TokwrightError("--timeout is for a side that is a program")
    if timeout is not None and not 0 < timeout <= _LONGEST_TIMEOUT:
        raise TokwrightError(f"--timeout must be over 0 and at most {_LONGEST_TIMEOUT:,} seconds")
    with ExitStack() as stack:
        sides: dict[int, Side] = {}
        for i, (spec, command) in enumerate(zip(specs, commands, strict=True)):
            if command:
                sides[i] = stack.enter_context(ProgramPort(*command, timeout or _TIMEOUT).running())
            elif callable(spec) and not hasattr(spec, "encode"):  # as those of transformers have
                sides[i] = FunctionPort(spec)
        if files := {i: spec for i, spec in enumerate(specs) if i not in sides}:
            loaded = load_all(files.values(), pattern, distinct=False)
            # What is compared is the real libraries, so no kernel of ours may stand in for one.
            sides |= {i: replace(t, kernels=False) for i, t in zip(files, loaded, strict=True)}
        elif pattern is not None:
            raise TokwrightError("--pattern is for files that hold no split pattern")
        yield [sides[i] for i in range(len(specs))]


def _command_of(spec: object) -> tuple[str, list[str]] | None:
    """The name and the arguments in `cmd:PROGRAM ARGS` or `LABEL=cmd:PROGRAM ARGS`."""
    if not isinstance(spec, str):
        return None
    label, source = (None, spec) if spec.startswith(_PREFIX) else split_label(spec)
    if not source.startswith(_PREFIX):
        return None
    with blame(source):
        if not (words := shlex.split(source.removeprefix(_PREFIX))):
            raise TokwrightError("it names no program")
    return label or source, list(map(os.path.expanduser, words))
