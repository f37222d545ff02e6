"""Names for plain data."""

from typing import Any

# An object of a JSON file.
Json = dict[str, Any]
# One record of a result, as it appears in JSON.
Row = dict[str, Any]
