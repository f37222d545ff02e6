"""What `show` returns."""

from typing import TypedDict

from tokwright.commands.result import Result
from tokwright.commands.signature import Signature
from tokwright.core.data import Row


class ShownSignature(Signature):
    specials: str


class ShownPiece(TypedDict):
    id: int
    piece: str
    bytes: str
    """The token's bytes, in hexadecimal."""
    start: int
    end: int
    text: str
    special: bool
    unknown: bool


class ShownRow(TypedDict):
    """One text under one tokenizer."""

    tokenizer: str
    document: int
    text: str
    tokens: int
    ids: list[int]
    pieces: list[ShownPiece]
    losses: dict[str, list[int]]
    """For each cause of loss that occurs, the places in the text."""


class Shown(Result):
    """How each tokenizer splits each text. `to_pandas()` has a line for each token.

    >>> _ = tokwright.train({"en": ["low low"]}, output="low", vocab_size=258)
    >>> [piece["text"] for piece in tokwright.show("low", "slowly").rows[0]["pieces"]]
    ['s', 'low', 'l', 'y']
    """

    signature: ShownSignature
    rows: list[ShownRow]
    notes: list[str]

    def _main_table(self) -> str:
        return "pieces"

    def _tables(self) -> dict[str, list[Row]]:
        tables = super()._tables()
        return tables | {"pieces": piece_records(tables["rows"])}

    def _columns(self, table: str) -> list[str]:
        if table == "pieces":
            return ["tokenizer", "document", "index", *ShownPiece.__annotations__]
        return super()._columns(table)


def piece_records(rows: list[Row]) -> list[Row]:
    """A flat record for each token."""
    return [
        {"tokenizer": row["tokenizer"], "document": row["document"], "index": index} | piece
        for row in rows
        for index, piece in enumerate(row["pieces"])
    ]
