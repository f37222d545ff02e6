"""What a result depends on, so that someone else can get the same numbers."""

from collections.abc import Iterable
from typing import Any

import tokwright
from tokwright.tokenizer.base import Tokenizer


def signature(tokenizers: Iterable[Tokenizer], **conventions: Any) -> dict[str, Any]:
    described = [tokenizer.signature() for tokenizer in tokenizers]
    return {"version": tokwright.__version__, "tokenizers": described, **conventions}
