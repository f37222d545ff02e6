"""The process: run a command, and turn the way it ended into an exit status."""

import gc
import io
import os
import sys
from typing import NoReturn

from cyclopts import CycloptsError

from tokwright.cli.app import dispatch
from tokwright.core.errors import TokwrightError, describe


def run(arguments: list[str]) -> int:
    """0 is success, 1 is "they differ" or "check failed", 2 is an error."""
    try:
        return dispatch(arguments)
    except BrokenPipeError:
        return 0
    except KeyboardInterrupt:
        return 130
    except SystemExit as stop:
        return stop.code if isinstance(stop.code, int) else 2
    except (TokwrightError, CycloptsError) as error:
        message = str(error)
    except MemoryError:
        message = "out of memory: try fewer tokenizers at once, or --jobs 1"
    except OSError as error:
        message = f"{error.filename or 'output'}: {describe(error)}"
    from tokwright.render.view import printable

    print(f"error: {printable(message)}", file=sys.stderr)
    return 2


def main() -> NoReturn:
    # Our matrix products are tiny, and OpenBLAS's threads spin while they wait.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.set_threshold(500_000)  # vocabularies are many objects and no cycles
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    status = run(sys.argv[1:])
    for stream in (sys.stdout, sys.stderr):
        try:
            stream.flush()
        except OSError:
            continue
    # Freeing large tokenizers takes a while, and after Ctrl-C workers may still be busy.
    os._exit(status)
