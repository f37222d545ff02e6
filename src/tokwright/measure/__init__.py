"""Measurements. Each returns plain data, ready for JSON."""

from typing import Any

# One record of a result, as it appears in JSON.
Row = dict[str, Any]
