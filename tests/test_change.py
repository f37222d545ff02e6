"""The vocabulary change that `equalize` and `trim` share."""

import json
from pathlib import Path

from tokwright.build.change import Change

# Of a b c d e, the tokens b and c go, e moves down, and ad takes an id that was freed.
FORMAT_1 = {
    "old_vocab_size": 5,
    "vocab_size": 4,
    "removed": [{"token": "b", "old_id": 1}, {"token": "c", "old_id": 2}],
    "moved": [{"token": "e", "old_id": 4, "id": 2}],
    "added": [{"token": "ad", "id": 1, "old_ids": [0, 3]}],
}


def test_a_stored_change_is_read_and_written_whole():
    stored = (Path(__file__).parent / "format_1/written/equalized/changes.json").read_bytes()
    assert json.loads(Change.read(stored).write()) == json.loads(stored)
    assert json.loads(Change.read(json.dumps(FORMAT_1).encode()).write()) == FORMAT_1


def test_ids_map_both_ways():
    change = Change.read(json.dumps(FORMAT_1).encode())
    assert [change.new_id(old) for old in range(-1, 6)] == [None, 0, None, None, 3, 2, None]
    assert change.old_ids.tolist() == [0, -1, 4, 3]
    assert json.loads(change.write()) == FORMAT_1
