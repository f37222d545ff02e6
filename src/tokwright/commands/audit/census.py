"""What a vocabulary holds: kinds of token, lengths and Unicode scripts."""

from typing import Any

import numpy as np

from tokwright.core.ragged import Ragged
from tokwright.core.scripts import NO_SCRIPT, script_table
from tokwright.core.unicode import decode, is_partial, token_text
from tokwright.tokenizer.base import Tokenizer


def census(tokenizer: Tokenizer) -> dict[str, Any]:
    vocabulary = tokenizer.vocabulary
    ids = vocabulary.ordinary_ids
    tokens = vocabulary.packed.take(ids)
    points, lengths = decode(tokens), tokens.lengths
    single = int((lengths == 1).sum()) if tokenizer.pipeline.has("ByteLevel") else 0
    by_length = np.bincount(lengths)
    scripts, scriptless = _scripts(points)
    return {
        "tokenizer": tokenizer.name,
        "model": tokenizer.model.kind,
        "size": vocabulary.size,
        "model_size": len(vocabulary.model_ids),
        "added_tokens": len(vocabulary.added),
        "special_tokens": len(vocabulary.special),
        "ordinary_tokens": len(ids),
        "byte_tokens": len(vocabulary.byte_fallback) or single,
        "partial_tokens": int(is_partial(points).sum()),
        "mean_bytes": float(lengths.mean()) if len(ids) else None,
        "max_bytes": int(lengths.max(initial=0)),
        "longest_token": token_text(tokens[int(lengths.argmax())].tobytes()) if len(ids) else None,
        "token_lengths": {str(n): int(by_length[n]) for n in np.flatnonzero(by_length)},
        "scripts": scripts,
        "scriptless_tokens": scriptless,
    }


def _scripts(points: Ragged) -> tuple[dict[str, int], int]:
    """How many tokens hold a character of each script, most first; and how many hold none."""
    names, of_point = script_table()
    script = of_point[points.values]
    named = np.isin(names, NO_SCRIPT, invert=True)[script]
    owner, script = np.repeat(np.arange(len(points)), points.lengths)[named], script[named]
    pairs = np.sort(owner * len(names) + script)
    counts = np.bincount(pairs[np.diff(pairs, prepend=-1) > 0] % len(names))
    order = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
    scripts = {names[i]: int(counts[i]) for i in order}
    return scripts, len(points) - int(np.count_nonzero(np.diff(owner, prepend=-1)))
