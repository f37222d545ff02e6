"""`--per-document`: a list as long as the corpus, which waits on disk and is printed in batches."""

import pickle
import tempfile
import threading
import weakref
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain, repeat
from typing import Self

import msgspec
import numpy as np

from tokwright.commands.result import FORMATS, Result, ViewMaker, json_text
from tokwright.core.data import Row
from tokwright.core.errors import blame, one_of
from tokwright.corpus.distribution import DocumentLengths
from tokwright.corpus.documents import Documents
from tokwright.render.view import Table, View, number, shorten

_KEY = "documents"
# A batch ends at this many documents or this much text. Each is one table.
_BATCH_DOCUMENTS, _BATCH_CHARS = 10_000, 4 << 20


class DocumentList:
    """Takes runs of documents in any order, and gives them back in the corpus's order."""

    def __init__(self, tokenizers: Sequence[str]) -> None:
        self._tokenizers = tokenizers
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._lock = threading.Lock()
        self._runs: dict[str, list[tuple[int, int]]] = {}
        """For each group, the first number of each run and its place in the file."""

    def add(self, run: DocumentLengths) -> None:
        first = 0
        for texts in map(Documents.texts, run.texts) if run.texts else [None]:
            size = len(run.numbers if texts is None else texts)
            for start in range(0, size, _BATCH_DOCUMENTS):
                part = slice(start, min(start + _BATCH_DOCUMENTS, size))
                numbers, lengths = run.numbers[first:][part], run.lengths[first:][part]
                place = self._file.seek(0, 2)
                self._runs.setdefault(run.group, []).append((int(numbers[0]), place))
                with blame(f"a temporary file in {tempfile.gettempdir()}"):
                    stored = numbers, lengths.astype(np.int32), texts and texts[part]
                    pickle.dump(stored, self._file)
                    self._file.flush()
            first += size

    def records(self, groups: Sequence[str]) -> Iterator[Row]:
        for group in groups:
            for _, place in sorted(self._runs[group]):
                with self._lock:
                    self._file.seek(place)
                    numbers, lengths, texts = pickle.load(self._file)  # Only `add` wrote there.
                rows = zip(numbers.tolist(), lengths.tolist(), texts or repeat(None), strict=False)
                for index, tokens, text in rows:
                    record: Row = {"group": group, "document": index + 1}
                    if text is not None:
                        record["text"] = text
                    record["tokens"] = dict(zip(self._tokenizers, tokens, strict=True))
                    yield record


class _Listing(Mapping[str, bytes]):
    """A result's JSON by key, where that of the documents is made only when it is asked for."""

    def __init__(self, rest: Mapping[str, bytes], listed: DocumentList, groups: list[str]) -> None:
        self._rest, self._listed, self._groups = rest, listed, groups

    def records(self) -> Iterator[Row]:
        return self._listed.records(self._groups)

    def __getitem__(self, key: str) -> bytes:
        if key != _KEY:
            return self._rest[key]
        batches = (msgspec.json.encode(batch)[1:-1] for batch in _batches(self.records()))
        return b"[%b]" % b",".join(batches)

    def __contains__(self, key: object) -> bool:
        return key == _KEY or key in self._rest

    def __iter__(self) -> Iterator[str]:
        return chain(self._rest, [_KEY])

    def __len__(self) -> int:
        return len(self._rest) + 1

    def __reduce__(self) -> tuple[type, tuple[dict[str, bytes]]]:
        return dict, (dict(self),)


class ResultWithDocuments(Result):
    """A result that may list every document. Printing it holds one batch of them at a time."""

    def _listing(self, listed: DocumentList | None, groups: list[str]) -> Self:
        if listed is None:
            return self
        return type(self)(_Listing(self._encoded, listed, groups), self._view)

    def _printed(self, format: str, color: bool) -> Iterator[str]:
        if _KEY not in self._encoded:
            yield from super()._printed(format, color)
            return
        one_of("--format", format, FORMATS)
        rest = Result({k: self._encoded[k] for k in self._encoded if k != _KEY}, self._view)
        listing = self._encoded
        batches = _batches(
            listing.records() if isinstance(listing, _Listing) else self._decode(_KEY)
        )
        if format == "json":
            yield from _as_json(rest.render("json"), batches)
            return
        for i, batch in enumerate(batches):
            text = Result({}, _batch_view(batch, format)).render(format, color)
            if format == "csv":
                yield text.partition("\n")[2] if i else text
            else:
                yield text + "\n"
        if format != "csv":
            yield rest.render(format, color)

    def _repr_html_(self) -> str:
        def view(data: dict[str, object]) -> View:
            rest = self._view(data)
            tables = map(_table, _batches(data.get(_KEY, ())))  # type: ignore[arg-type]
            return replace(rest, blocks=[*tables, *rest.blocks])

        return Result(self._encoded, view)._repr_html_()

    def _tables(self) -> dict[str, list[Row]]:
        tables = super()._tables()
        if _KEY in tables:
            tables[_KEY] = [
                document | {"tokens": tokens, "tokenizer": name}
                for document in tables[_KEY]
                for name, tokens in document["tokens"].items()
            ]
        return tables


def _batches(records: Iterable[Row]) -> Iterator[list[Row]]:
    batch, chars = [], 0
    for record in records:
        batch.append(record)
        chars += len(record.get("text", ""))
        if len(batch) == _BATCH_DOCUMENTS or chars > _BATCH_CHARS:
            yield batch
            batch, chars = [], 0
    if batch:
        yield batch


def _as_json(rest: str, batches: Iterable[list[Row]]) -> Iterator[str]:
    """One object, as if the documents had been its last key."""
    opening, closing = f'\n  "{_KEY}": [', "\n  ]\n}\n"
    yield rest.removesuffix("\n}\n") + "," + opening
    for i, batch in enumerate(batches):
        items = json_text({_KEY: batch}).removeprefix("{" + opening).removesuffix(closing)
        yield f",{items}" if i else items
    yield closing


def _batch_view(batch: list[Row], format: str) -> ViewMaker:
    return lambda _: View([], _csv_rows(batch)) if format == "csv" else View([_table(batch)], [])


def _csv_rows(batch: list[Row]) -> list[Row]:
    """A line for each document, with a column for each tokenizer."""
    keys = [key for key in batch[0] if key != "tokens"]
    columns = keys + [f"tokens:{name}" if name in keys else name for name in batch[0]["tokens"]]
    return [
        dict(zip(columns, [*map(record.get, keys), *record["tokens"].values()], strict=True))
        for record in batch
    ]


def _table(batch: list[Row]) -> Table:
    text = ["text"] if "text" in batch[0] else []
    cells = [
        [
            f"{record['group']} {record['document']}",
            *(shorten(record[key], 32) for key in text),
            *map(number, record["tokens"].values()),
        ]
        for record in batch
    ]
    header = ["document", *text, *batch[0]["tokens"]]
    return Table("Tokens in each document", header, cells, "ll" if text else "l")
