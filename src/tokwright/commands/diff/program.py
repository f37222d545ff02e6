"""A running program that answers each line of its standard input with a line of its own."""

import os
import queue
import re
import signal
import subprocess
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from io import BufferedReader
from typing import IO, cast

from tokwright.core.errors import TokwrightError, blame

_READ_BYTES = 64 << 10
_WAITING_READS = 256
_LAST_WORDS = 300
# Node, Java, .NET and Rust print the cause of a crash first, and then such lines of their stack.
_STACK_LINE = re.compile(r"^[ \t]+(?:at |\d+: ).*", re.MULTILINE)
# How many seconds a program has to end once its input is closed.
_GRACE = 2.0


class Program:
    """Each pipe has a thread, so neither process can wait for ever on a pipe that is full."""

    def __init__(self, arguments: list[str], timeout: float) -> None:
        pipe = subprocess.PIPE
        with blame(f"could not start {arguments[0]}"):
            self._process = subprocess.Popen(
                arguments,
                stdin=pipe,
                stdout=pipe,
                stderr=pipe,
                # Python would hold its answers back until a buffer is full.
                env=os.environ | {"PYTHONUNBUFFERED": "1"},
                # In a group of its own, it can be stopped with all that it has started.
                start_new_session=True,
            )
        self._timeout = timeout
        self._requests: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        self._output: queue.Queue[bytes] = queue.Queue(_WAITING_READS)
        self._lines: deque[bytes] = deque()
        self._unfinished = bytearray()
        self._errors = b""
        _in_background(self._write)
        self._output_reader = _in_background(self._read_output)
        self._error_reader = _in_background(self._read_errors)

    def send(self, lines: bytes) -> None:
        """Returns at once, so the program works on while its answers are read."""
        self._requests.put(lines)

    def read_line(self, most_bytes: int) -> bytes:
        if not self._lines:
            self._wait_for_a_line(most_bytes)
        return self._lines.popleft()

    @property
    def has_more(self) -> bool:
        """Whether it has printed something that is not yet read."""
        return any(map(bytes.strip, self._lines)) or bool(self._unfinished.strip())

    def finish(self) -> None:
        """Close its input, and take in what it prints before it ends."""
        self._requests.put(b"")
        deadline = time.monotonic() + _GRACE
        with suppress(queue.Empty):
            while not self.has_more and (data := self._next_output(deadline)):
                self._take(data)
        if not self.has_more:
            self._wait_for_exit(deadline - time.monotonic())

    def stop(self) -> None:
        self._requests.put(b"")
        with suppress(OSError):
            if hasattr(os, "killpg"):
                os.killpg(self._process.pid, signal.SIGKILL)
        self._process.kill()
        self._process.wait()
        # The reader may be waiting for room in the queue.
        deadline = time.monotonic() + _GRACE
        with suppress(queue.Empty):
            while self._output_reader.is_alive() and self._next_output(deadline):
                pass

    def _wait_for_a_line(self, most_bytes: int) -> None:
        deadline = time.monotonic() + self._timeout
        while not self._lines:
            if len(self._unfinished) > most_bytes:
                raise TokwrightError(f"printed over {most_bytes:,} bytes without a line end")
            try:
                data = self._next_output(deadline)
            except queue.Empty:
                raise TokwrightError(
                    f"gave no answer in {self._timeout:g} s",
                    "flush its output after each line, or raise --timeout",
                ) from None
            if not data:
                raise TokwrightError(self._how_it_ended(), self._last_words())
            self._take(data)

    def _next_output(self, deadline: float) -> bytes:
        """Empty once the output is closed."""
        if (seconds := deadline - time.monotonic()) <= 0:
            raise queue.Empty
        if not (data := self._output.get(timeout=seconds)):
            self._output.put(data)  # The end stays there for the next reader.
        return data

    def _take(self, data: bytes) -> None:
        self._unfinished += data
        if b"\n" in data:
            *lines, rest = bytes(self._unfinished).split(b"\n")
            self._lines.extend(lines)
            self._unfinished = bytearray(rest)

    def _how_it_ended(self) -> str:
        if (status := self._wait_for_exit(_GRACE)) is None:
            return "closed its output"
        if status < 0:
            return f"was killed by signal {-status} ({signal.strsignal(-status)})"
        return f"exited with status {status}"

    def _wait_for_exit(self, seconds: float) -> int | None:
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(max(seconds, 0))
        return self._process.returncode

    def _last_words(self) -> str | None:
        self._error_reader.join(_GRACE)
        words = " ".join(_STACK_LINE.sub("", self._errors.decode(errors="replace")).split())
        return f"its last words were {words[-_LAST_WORDS:]!r}" if words else None

    def _write(self) -> None:
        # If the program has died, whoever waits for its answer says so.
        with suppress(OSError), cast(IO[bytes], self._process.stdin) as pipe:
            while lines := self._requests.get():
                pipe.write(lines)
                pipe.flush()

    def _read_output(self) -> None:
        for data in _reads(self._process.stdout):
            self._output.put(data)
        self._output.put(b"")

    def _read_errors(self) -> None:
        for data in _reads(self._process.stderr):
            self._errors = (self._errors + data)[-_READ_BYTES:]


def _reads(pipe: IO[bytes] | None) -> Iterator[bytes]:
    with cast(BufferedReader, pipe) as reader:
        while data := os.read(reader.fileno(), _READ_BYTES):
            yield data


def _in_background(work: Callable[[], None]) -> threading.Thread:
    thread = threading.Thread(target=work, daemon=True)
    thread.start()
    return thread
