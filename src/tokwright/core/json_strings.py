"""The strings of a large JSON value, without a Python object for each."""

import msgspec
import numpy as np

from tokwright.core.jit import kernel
from tokwright.core.ragged import Array, Ragged, as_array

_QUOTE, _BACKSLASH = ord('"'), ord("\\")


def strings_in(text: bytes) -> Ragged:
    """Each string of valid JSON as UTF-8, in order."""
    data = as_array(text)
    starts, stops, rows = _find_strings(data)
    strings = Ragged.of_spans(data, starts, stops)
    if not len(rows):
        return strings
    listed = b'["' + b'","'.join(strings.take(rows).to_bytes()) + b'"]'
    return strings.replace(rows, Ragged.of_strings(msgspec.json.decode(listed)))


@kernel
def _find_strings(data: Array) -> tuple[Array, Array, Array]:
    """Each string's span inside its quotes, and the numbers of those that hold an escape."""
    most = len(data) // 2
    starts, stops, escaped = (
        np.empty(most, np.int64),
        np.empty(most, np.int64),
        np.zeros(most, np.bool_),
    )
    count = at = 0
    while at < len(data):
        if data[at] == _QUOTE:
            at += 1
            starts[count] = at
            while data[at] != _QUOTE:
                if data[at] == _BACKSLASH:
                    escaped[count] = True
                    at += 1
                at += 1
            stops[count] = at
            count += 1
        at += 1
    return starts[:count], stops[:count], np.flatnonzero(escaped[:count])
