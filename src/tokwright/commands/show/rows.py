"""A text's pieces under one tokenizer."""

from typing import Any

from tokwright.core.unicode import token_text
from tokwright.tokenizer.base import Specials, Tokenizer


def split_row(tokenizer: Tokenizer, number: int, text: str, specials: Specials) -> dict[str, Any]:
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
