"""The textbook character BPE: `vocab`, `inverse_vocab` and `bpe_merges` in one JSON file."""

import msgspec
import regex

from tokwright.core.errors import TokwrightError
from tokwright.tokenizer.model.definition import Definition
from tokwright.tokenizer.model.models import ListedBPE, Merge
from tokwright.tokenizer.model.pipeline import TRIM, Pipeline, replace_step

_SPACE = "Ġ"


class _File(msgspec.Struct):
    vocab: dict[int, str]
    bpe_merges: dict[str, int]


def read(data: bytes) -> Definition:
    file = msgspec.json.decode(data, type=_File)
    ids = {token: token_id for token_id, token in file.vocab.items()}
    if len(ids) != len(file.vocab):
        twice = next(token for i, token in file.vocab.items() if ids[token] != i)
        raise TokwrightError(f"the token {twice!r} has two ids")
    if 0 not in file.vocab:
        raise TokwrightError("it has no id 0, which unknown characters take")
    ordered = sorted(file.bpe_merges.items(), key=lambda merge: merge[1])
    merges = [_merge(pair, merged, file.vocab) for pair, merged in ordered]
    model = ListedBPE(
        vocab=ids,
        listed=merges,
        ignore_merges=True,
        unknown_token=file.vocab[0],
        unknown_is_ordinary=len(file.vocab[0]) <= 1,
    )
    # `str.split` also splits at the four separator controls.
    fold = replace_step(r"[\s\x1c-\x1f]+", " ", "Regex")
    split = {"type": "Split", "pattern": {"String": " "}, "behavior": "Removed", "invert": False}
    decoder = {"type": "Sequence", "decoders": [replace_step(_SPACE, " "), {"type": "Fuse"}]}
    pipeline = Pipeline((fold, TRIM, replace_step(" ", " " + _SPACE)), (split,), (), decoder)
    return Definition(pipeline, model, word_prefix=_SPACE)


def _merge(pair: str, merged: int, vocab: dict[int, str]) -> Merge:
    if not (match := regex.fullmatch(r"\(\s*(\d{1,9})\s*,\s*(\d{1,9})\s*\)", pair)):
        raise TokwrightError(f"the merge {pair[:40]!r} is not a pair of ids such as '(1, 2)'")
    parts = [vocab.get(int(token_id)) for token_id in match.groups()]
    if parts[0] is None or parts[1] is None or vocab.get(merged) != parts[0] + parts[1]:
        raise TokwrightError(f"the merge {pair} does not spell the token with id {merged}")
    return parts[0], parts[1]
