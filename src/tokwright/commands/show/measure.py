"""The pieces of some texts under several tokenizers."""

from collections.abc import Sequence
from typing import Any

from tokwright.commands.signature import signature
from tokwright.core.unicode import token_text, well_formed
from tokwright.tokenizer.base import Specials, Tokenizer


def show(
    tokenizers: list[Tokenizer], texts: Sequence[str], specials: Specials = "text"
) -> dict[str, Any]:
    rows = [
        _row(tokenizer, number, well_formed(text), specials)
        for number, text in enumerate(texts, 1)
        for tokenizer in tokenizers
    ]
    return {"signature": signature(tokenizers, specials=specials), "rows": rows}


def _row(tokenizer: Tokenizer, number: int, text: str, specials: Specials) -> dict[str, Any]:
    vocabulary, pieces = tokenizer.vocabulary, tokenizer.pieces(text, specials)
    losses = tokenizer.losses(text, specials)
    return {
        "tokenizer": tokenizer.name,
        "document": number,
        "text": text,
        "tokens": len(pieces),
        "ids": [piece.id for piece in pieces],
        "pieces": [
            {
                "id": piece.id,
                "piece": token_text(piece.bytes),
                "bytes": piece.bytes.hex(),
                "start": piece.start,
                "end": piece.end,
                "text": piece.text,
                "special": piece.id in vocabulary.special,
                "unknown": piece.id == vocabulary.unknown,
            }
            for piece in pieces
        ],
        "losses": {cause: places for cause, places in losses.items() if places},
    }
