"""Replacing some of a folder's files in one step, so that a kill leaves the old set or the new.

A new folder is filled under another name and renamed. A folder that exists is never moved, as it
may be a mount point or a shell's working directory, and its other files are never touched. Each
name that will change first becomes a link through `.tokwright-partial/current`, which leads to the
old files. One rename turns `current` to the new files. Then each link gives way to its file.
"""

import os
import shutil
import sys
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from tokwright.core.errors import TokwrightError

_PARTIAL = ".tokwright-partial"


@contextmanager
def workspace(folder: Path) -> Iterator[Path]:
    """A scratch folder for `swap`, held by this process alone. It tidies up after a killed run."""
    work = folder / _PARTIAL if folder.is_dir() else folder.with_name(f".{folder.name}{_PARTIAL}")
    if work.is_symlink():
        raise TokwrightError(f"{work.name} is a link: remove it")
    work.mkdir(parents=True, exist_ok=True)
    with _locked(work):
        _settle(folder, work)
        try:
            (work / "new").mkdir()
            yield work
        finally:
            _settle(folder, work)
            work.rmdir()


def swap(folder: Path, work: Path, removed: Collection[str]) -> None:
    """Put the files of `work/new` into the folder, and take the `removed` ones out."""
    if work.parent != folder:
        (work / "new").rename(folder)
        return
    added = _files_in(work / "new")
    try:
        (work / "current").symlink_to("old", target_is_directory=True)
    except OSError:
        _swap_without_links(folder, work, added, removed)
        return
    for name in [*added, *removed]:
        path, kept = folder / name, work / "old" / name
        for parent in (path.parent, kept.parent):
            parent.mkdir(parents=True, exist_ok=True)
        if path.is_symlink():
            kept.symlink_to(path.resolve())
        elif path.exists():
            _link_or_copy(path, kept)
        _point(path, os.path.relpath(work / "current" / name, path.parent.resolve()), work)
    _point(work / "current", "new", work)


def _swap_without_links(
    folder: Path, work: Path, added: Collection[str], removed: Collection[str]
) -> None:
    """Every old file leaves before a new one comes, and `_settle` undoes or finishes the job."""
    # The hidden record of what we wrote is the last to leave and the first to come.
    for name in sorted([*added, *removed], reverse=True):
        if os.path.lexists(folder / name):
            _move(folder / name, work / "leaving" / name)
    (work / "new").rename(work / "coming")


def _settle(folder: Path, work: Path) -> None:
    """From any point of a swap, leave plain files in the folder and nothing in `work`."""
    current = work / "current"
    if current.is_symlink():
        side = work / ("new" if current.readlink().name == "new" else "old")
        for name in {*_files_in(work / "old"), *_files_in(work / "new")}:
            path = folder / name
            if path.is_symlink() and _PARTIAL in str(path.readlink()):
                if os.path.lexists(side / name):
                    (side / name).replace(path)
                else:
                    path.unlink()
        current.unlink()
    side = work / ("coming" if (work / "coming").is_dir() else "leaving")
    for name in _files_in(side):
        if not os.path.lexists(folder / name):
            _move(side / name, folder / name)
    # An empty `coming` must outlast `leaving`, or a kill here would bring old files back.
    for path in sorted(work.iterdir(), reverse=True):
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        else:
            path.unlink()


@contextmanager
def _locked(work: Path) -> Iterator[None]:
    if sys.platform == "win32":
        yield
        return
    import fcntl

    descriptor = os.open(work, os.O_RDONLY)
    try:
        with suppress(OSError):  # Some network file systems have no locks.
            try:
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise TokwrightError("another run is writing it", "change -o") from None
        yield
    finally:
        os.close(descriptor)


def _files_in(folder: Path) -> list[str]:
    if folder.is_symlink():
        return []
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*") if not path.is_dir())


def _point(link: Path, target: str, work: Path) -> None:
    (work / "link").symlink_to(target)
    (work / "link").replace(link)


def _link_or_copy(source: Path, target: Path) -> None:
    try:
        target.hardlink_to(source)
    except OSError:
        shutil.copy2(source, target)


def _move(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    source.replace(target)
