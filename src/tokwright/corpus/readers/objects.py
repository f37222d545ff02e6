"""Texts that are already in Python: lists, Series, data frames, Arrow tables and datasets.

None of those libraries is imported unless the user's object comes from it.
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np

from tokwright.core.errors import TokwrightError
from tokwright.corpus import readers
from tokwright.corpus.chats import BESIDE_A_CHAT, is_chat, without_nulls
from tokwright.corpus.documents import Documents
from tokwright.corpus.readers import Block, Reading
from tokwright.corpus.readers.records import Records, has_text

_ROWS = 1000


def is_table(content: object) -> bool:
    """Whether it has named columns. Iterating over such an object may give only their names."""
    return (
        hasattr(type(content), "columns")
        or hasattr(type(content), "column_names")
        or (hasattr(type(content), "schema") and hasattr(content, "__arrow_c_stream__"))
    )


def is_arrow_column(content: object) -> bool:
    return not _is_from("pandas", content) and (
        hasattr(content, "__arrow_c_stream__") or hasattr(content, "__arrow_c_array__")
    )


def read_object(content: Any, reading: Reading, label: str) -> Iterator[Block]:
    if isinstance(content, Mapping):
        raise TokwrightError("it is a dict: give its values, or a list of records")
    if isinstance(content, bytes) or not (isinstance(content, Iterable) or _is_readable(content)):
        raise TokwrightError(f"it is {type(content).__name__}, not texts, a table or a path")
    if _is_from("pandas", content) and is_table(content):
        return _read_frame(content, reading, label)
    if _is_from("datasets", content) and _is_stored_as_it_reads(content):
        tables = content.with_format("arrow").iter(_ROWS)
        batches = chain.from_iterable(table.to_batches() for table in tables)
        return _read_arrow(content.data.schema, batches, reading, label)
    if is_table(content) and hasattr(content, "__arrow_c_stream__"):
        import pyarrow

        stream = pyarrow.RecordBatchReader.from_stream(content)
        return _read_arrow(stream.schema, stream, reading, label)
    if is_arrow_column(content):
        return _read_items(_arrow_items(content), reading, label)
    if hasattr(type(content), "columns"):
        raise TokwrightError(f"a {type(content).__name__} offers no rows yet: collect it first")
    if _is_one_chat(content, reading):
        content = [content]
    return _read_items(content, reading, label)


def _is_one_chat(content: Any, reading: Reading) -> bool:
    """A list of messages, unless they are to be read as records."""
    is_messages = isinstance(content, list) and is_chat(content)
    return is_messages and not reading.field_option and not has_text(reading, content[0])


def _is_readable(content: object) -> bool:
    return is_table(content) or is_arrow_column(content) or hasattr(content, "__getitem__")


def _is_from(library: str, content: object) -> bool:
    return any(kind.__module__.partition(".")[0] == library for kind in type(content).__mro__)


def _is_stored_as_it_reads(dataset: Any) -> bool:
    """A streamed dataset, or one with a transform, has its rows only by iterating."""
    return is_table(dataset) and hasattr(dataset, "data") and dataset.format["type"] != "custom"


def _records_for(names: list[str], reading: Reading, label: str) -> Records:
    """The only column of a table is its text, whatever its name."""
    if len(names) == 1 and not reading.text_field:
        reading = replace(reading, text_field=(names[0],))
    return Records(reading, label)


def _read_arrow(schema: Any, batches: Any, reading: Reading, label: str) -> Iterator[Block]:
    from tokwright.corpus.readers.arrow import read_table

    return read_table(schema, batches, _records_for(schema.names, reading, label))


def _arrow_items(column: Any) -> Iterator[Any]:
    import pyarrow

    from tokwright.corpus.readers.arrow import plain_values

    chunked = hasattr(column, "__arrow_c_stream__")
    column = pyarrow.chunked_array(column if chunked else [pyarrow.array(column)])
    for start in range(0, len(column), _ROWS):
        for value in plain_values(column.slice(start, _ROWS)):
            yield without_nulls(value) if is_chat(value) else value


def _read_frame(frame: Any, reading: Reading, label: str) -> Iterator[Block]:
    """pandas may hold what Arrow cannot, such as a lone surrogate or messages of mixed shapes."""
    names = list(map(str, frame.columns))
    records = _records_for(names, reading, label)
    wanted = records.columns_among(names) + [name for name in BESIDE_A_CHAT if name in names]
    columns = [map(_plain, frame.iloc[:, names.index(name)]) for name in wanted]
    rows = (dict(zip(wanted, row, strict=True)) for row in zip(*columns, strict=True))
    return records.of_values(enumerate(rows, 1), "row")


def _read_items(items: Iterable[Any], reading: Reading, label: str) -> Iterator[Block]:
    """Strings go straight into blocks. From the first other item on, all are records."""
    texts, size, records = list[str](), 0, Records(reading, label)
    records.from_table = _is_from("datasets", items)
    numbered = enumerate(items, 1)
    for number, item in numbered:
        text = item if isinstance(item, str) else _plain(item)
        if not (text is None or isinstance(text, str)):
            if texts:
                yield Block(Documents.of(texts))
            records.skip(number - 1)
            rest = ((later, _plain(value)) for later, value in numbered)
            yield from records.of_values(chain([(number, text)], rest), "document")
            return
        texts.append(text or "")
        size += 16 + len(texts[-1])
        if size > readers.BLOCK_BYTES:
            yield Block(Documents.of(texts))
            texts, size = [], 0
    yield Block(Documents.of(texts))


def _plain(value: Any) -> Any:
    """The value as JSON would have it. pandas has three nulls, and reads lists as arrays."""
    if isinstance(value, str | list):
        return value
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, np.ndarray):
        items = list(map(_plain, value.tolist())) if value.ndim else value.item()
        # An array of messages was read from Arrow.
        return without_nulls(items) if is_chat(items) else items
    if isinstance(value, np.generic):
        value = value.item()
    is_nan = isinstance(value, float) and np.isnan(value)
    return None if is_nan or type(value).__name__ in ("NAType", "NaTType") else value
