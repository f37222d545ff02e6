"""The strings of a large JSON value, without a Python object for each."""

import msgspec
import numpy as np

from tokwright.core.ragged import Ragged, as_array


def strings_in(text: bytes) -> Ragged:
    """Each string of valid JSON as UTF-8, in order."""
    # With these two escapes respelled, every quote opens or closes a string.
    data = as_array(text.replace(b"\\\\", b"\\u005c").replace(b'\\"', b"\\u0022"))
    quotes = np.flatnonzero(data == ord('"'))
    strings = Ragged.of_spans(data, quotes[::2] + 1, quotes[1::2].copy())
    escapes = np.flatnonzero(strings.values == ord("\\"))
    rows = np.unique(np.searchsorted(strings.offsets, escapes, side="right") - 1)
    if not len(rows):
        return strings
    listed = b'["' + b'","'.join(strings.take(rows).to_bytes()) + b'"]'
    return strings.replace(rows, Ragged.of_strings(msgspec.json.decode(listed)))
