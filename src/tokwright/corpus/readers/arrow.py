"""Parquet files, Arrow files, and any table that offers Arrow's batches."""

import json
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from typing import IO, Any

import numpy as np
import pyarrow as pa
from pyarrow import types

from tokwright.core.errors import TokwrightError
from tokwright.core.ragged import padded
from tokwright.corpus import readers
from tokwright.corpus.chats import BESIDE_A_CHAT, AsWritten
from tokwright.corpus.documents import MAX_DOCUMENT_BYTES, TOO_LONG, Documents
from tokwright.corpus.readers import Block
from tokwright.corpus.readers.records import Records
from tokwright.corpus.readers.refusals import checked_head

_MOST_ROWS = 1024


def read_parquet(raw: IO[bytes], records: Records) -> Iterator[Block]:
    import pyarrow.parquet

    checked_head(raw)
    file = pyarrow.parquet.ParquetFile(raw, buffer_size=readers.BLOCK_BYTES, pre_buffer=False)
    columns = _columns(file.schema_arrow, records)
    groups = map(file.metadata.row_group, range(file.num_row_groups))
    row_bytes = max((x.total_byte_size // max(x.num_rows, 1) for x in groups), default=0)
    rows = min(_MOST_ROWS, 1 + 4 * readers.BLOCK_BYTES // (row_bytes + 1))
    yield from _read_batches(file.iter_batches(rows, columns=columns, use_threads=False), records)


def read_arrow(raw: IO[bytes], records: Records) -> Iterator[Block]:
    """Either of Arrow's layouts: `datasets` writes the stream, and Feather is the file."""
    if checked_head(raw).startswith(b"ARROW1"):
        file = pa.ipc.open_file(raw)
        batches = map(file.get_batch, range(file.num_record_batches))
    else:
        file = batches = pa.ipc.open_stream(raw)
    yield from read_table(file.schema, batches, records)


def read_table(schema: Any, batches: Iterable[Any], records: Records) -> Iterator[Block]:
    columns = _columns(schema, records)
    return _read_batches((batch.select(columns) for batch in batches), records)


def _columns(schema: Any, records: Records) -> list[str]:
    paths = chain.from_iterable(_paths(field.name, field.type) for field in schema)
    columns = records.columns_among(schema.names, paths)
    if not _is_string(schema.field(columns[0]).type) or records.paths != ("text",):
        columns += [name for name in BESIDE_A_CHAT if name in schema.names]
    return list(dict.fromkeys(columns))


def _paths(name: str, kind: Any) -> list[str]:
    if _is_list(kind):
        return _paths(name, kind.value_type)
    if types.is_struct(kind):
        return [path for x in kind for path in _paths(f"{name}.{x.name}", x.type)]
    return [name]


def _read_batches(batches: Iterable[Any], records: Records) -> Iterator[Block]:
    first_row, records.from_table = 1, True
    for whole in batches:
        # A damaged file may hold offsets that point anywhere, or strings that are not UTF-8.
        whole.validate(full=True)
        rows = 1 + len(whole) * readers.BLOCK_BYTES // (whole.nbytes + 1)
        for start in range(0, len(whole), rows):
            yield from _read_batch(whole.slice(start, rows), records, first_row + start)
        first_row += len(whole)


def _read_batch(batch: Any, records: Records, first_row: int) -> Iterator[Block]:
    group, names = records.reading.group_field, batch.schema.names
    wanted = [*records.paths, *filter(None, [group])]
    if all(name in names and _is_string(batch[name].type) for name in wanted):
        texts = [batch[path] for path in records.paths]
        if not records.holds_chats(value.as_py() for value in texts[0]):
            if len(wanted) == 1:
                return iter([records.of_documents(_in_place(texts[0]))])
            if not (group and batch[group].null_count):
                groups = batch[group].to_pylist() if group else None
                return records.of_columns([column.to_pylist() for column in texts], groups)
    columns = [plain_values(column) for column in batch.columns]
    rows = (dict(zip(names, row, strict=True)) for row in zip(*columns, strict=True))
    return records.of_values(enumerate(rows, first_row), "row")


def _in_place(column: Any) -> Documents:
    """A column of strings is already UTF-8 in one buffer, so no Python string is made."""
    if not (types.is_string(column.type) or types.is_large_string(column.type)):
        column = column.cast(pa.large_string())
    if column.null_count:
        column = column.fill_null("")
    _, offsets, data = column.buffers()
    width = np.int32 if types.is_string(column.type) else np.int64
    edges = np.frombuffer(offsets, width, column.offset + len(column) + 1)[column.offset :]
    if np.diff(edges).max() > MAX_DOCUMENT_BYTES:
        raise TokwrightError(TOO_LONG)
    text = padded(np.frombuffer(data or b"", np.uint8)[edges[0] : edges[-1]])
    edges = (edges - edges[0]).astype(np.int64)
    return Documents(text, edges[:-1], edges[1:])


def plain_values(column: Any) -> list[Any]:
    values: list[Any] = column.to_pylist()
    restore = _restorer(column.type)
    return values if restore is None else [x if x is None else restore(x) for x in values]


def _restorer(kind: Any) -> Callable[[Any], Any] | None:
    """What makes a value of this type the JSON value that it stands for. None if it is that."""
    if getattr(kind, "extension_name", None) == "arrow.json":
        return json.JSONDecoder(object_hook=AsWritten).decode
    if types.is_map(kind):
        return dict
    if _is_list(kind) and (item := _restorer(kind.value_type)):
        return lambda items: [x if x is None else item(x) for x in items]
    if types.is_struct(kind):
        inner = {x.name: restore for x in kind if (restore := _restorer(x.type))}
        return (lambda record: _restore_fields(record, inner)) if inner else None
    return None


def _restore_fields(record: dict[str, Any], inner: dict[str, Callable[[Any], Any]]) -> Any:
    for name, restore in inner.items():
        if record[name] is not None:
            record[name] = restore(record[name])
    return record


def _is_string(kind: Any) -> bool:
    return bool(types.is_string(kind) or types.is_large_string(kind) or types.is_string_view(kind))


def _is_list(kind: Any) -> bool:
    return bool(types.is_list(kind) or types.is_large_list(kind) or types.is_fixed_size_list(kind))
