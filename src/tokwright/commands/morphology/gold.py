"""Gold morpheme segmentations, in the forms that SIGMORPHON, MorphyNet and MorphScore publish."""

import csv
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tokwright.core.errors import TokwrightError, blame
from tokwright.core.files import plain_name, read_bytes, split_label

Entry = tuple[str, Sequence[str]]

_MORPHSCORE = ("full_word", "pt1", "rest")
_BY_COLUMNS = {
    2: "SIGMORPHON",
    3: "SIGMORPHON",
    4: "MorphyNet inflectional",
    6: "MorphyNet derivational",
}


@dataclass(frozen=True)
class Gold:
    name: str
    format: str
    entries: list[Entry]
    """Each word with its morphemes, where they spell it exactly."""
    mismatched: list[Entry]
    """The others. They have no boundaries to find."""

    @classmethod
    def of(cls, name: str, format: str, entries: Iterable[Entry]) -> "Gold":
        gold = cls(name, format, [], [])
        for entry in entries:
            spelled = entry[0] and "".join(entry[1]) == entry[0]
            (gold.entries if spelled else gold.mismatched).append(entry)
        if not gold.entries:
            why = "no entry's morphemes spell its word" if gold.mismatched else "it has no entries"
            raise TokwrightError(why)
        return gold


def read_all_gold(specs: Any) -> list[Gold]:
    """`specs` is a path or `LABEL=PATH`, several, or `{label: path or (word, morphemes) pairs}`."""
    if isinstance(specs, Mapping):
        named = list(specs.items())
    else:
        listed = [specs] if isinstance(specs, str | os.PathLike) else specs or ()
        named = [split_label(os.fspath(spec)) for spec in listed]
    golds: dict[str, Gold] = {}
    for label, source in named:
        name = str(label or plain_name(Path(source)).stem)
        if name in golds:
            raise TokwrightError(f"two gold files are named {name}: label them, as in a={source}")
        if isinstance(source, str | os.PathLike):
            golds[name] = read_gold(name, Path(source).expanduser())
        else:
            with blame(name):
                pairs = source.items() if isinstance(source, Mapping) else source
                golds[name] = Gold.of(name, "pairs", pairs)
    return list(golds.values())


def read_gold(name: str, path: Path) -> Gold:
    with blame(path):
        lines = map(bytes.decode, read_bytes(path).splitlines())
        rows = [(n, line) for n, line in enumerate(lines, 1) if line.strip(" \t,;")]
        if not rows:
            raise TokwrightError("it has no entries")
        if _MORPHSCORE[0] in rows[0][1].lower():
            return Gold.of(name, "MorphScore", _morphscore(rows))
        if (columns := len(_fields(rows[0][1]))) not in _BY_COLUMNS:
            raise TokwrightError(
                f"line {rows[0][0]} starts no gold file: SIGMORPHON has 2 or 3 tab-separated "
                "columns, MorphyNet 4 or 6, and MorphScore a header with full_word, pt1 and rest"
            )
        format = _BY_COLUMNS[columns]
        return Gold.of(name, format, (_entry(number, line, format) for number, line in rows))


def _fields(line: str) -> list[str]:
    fields = [field.strip(" ") for field in line.rstrip(" \t").split("\t")]
    # The published files quote nothing, but a spreadsheet may quote everything.
    if all(len(field) > 1 and field[0] == field[-1] == '"' for field in fields):
        return [field[1:-1].replace('""', '"') for field in fields]
    return fields


def _entry(number: int, line: str, format: str) -> Entry:
    fields = _fields(line)
    if _BY_COLUMNS.get(len(fields)) == format:
        match fields:
            case [word, morphemes] | [word, morphemes, _]:
                return word, morphemes.split(" @@")
            case [_, form, _, segments]:
                return form, segments.split("|")
            case [source, derived, _, _, affix, "prefix"]:
                return derived, [affix, source]
            case [source, derived, _, _, affix, "suffix"]:
                return derived, [source, affix]
    raise TokwrightError(f"line {number} is not a {format} entry: {line[:60]!r}")


def _morphscore(rows: list[tuple[int, str]]) -> Iterator[Entry]:
    records = csv.reader((line for _, line in rows), delimiter=max(",;\t", key=rows[0][1].count))
    header = [name.strip().lower() for name in next(records)]
    if missing := [name for name in _MORPHSCORE if name not in header]:
        raise TokwrightError(f"the column {missing[0]} is missing")
    places = [header.index(name) for name in _MORPHSCORE]
    for count, record in enumerate(records, 1):
        if len(record) != len(header) or records.line_num != count + 1:
            raise TokwrightError(f"line {rows[count][0]} does not have {len(header)} fields")
        word, *morphemes = (record[place].strip(" ") for place in places)
        yield word, morphemes
