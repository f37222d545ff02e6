"""The textbook character BPE: `vocab`, `inverse_vocab` and `bpe_merges` in one JSON file."""

import msgspec
import regex

from tokwright.core.data import Json
from tokwright.core.errors import TokwrightError
from tokwright.tokenizer.engines.huggingface import HuggingFaceEngine
from tokwright.tokenizer.model.pipeline import TRIM, Pipeline, replace_step

_SPACE = "Ġ"


class _File(msgspec.Struct):
    vocab: dict[int, str]
    bpe_merges: dict[str, int]


class TextbookEngine(HuggingFaceEngine):
    splits_on_whitespace = True

    def __init__(self, document: Json) -> None:
        super().__init__(document)
        self.lead = _SPACE

    def unknown_in_disguise(self, char: str) -> bool:
        return char not in self.spellings and not char.isspace()

    def _unknown_id(self) -> int | None:
        # Id 0 also stands for unknown characters, but as one character it is a real token too.
        return 0 if len(self.model["unk_token"]) > 1 else None


def read(data: bytes) -> TextbookEngine:
    file = msgspec.json.decode(data, type=_File)
    ids = {token: token_id for token_id, token in file.vocab.items()}
    if len(ids) != len(file.vocab):
        twice = next(token for i, token in file.vocab.items() if ids[token] != i)
        raise TokwrightError(f"the token {twice!r} has two ids")
    if 0 not in file.vocab:
        raise TokwrightError("it has no id 0, which unknown characters take")
    ordered = sorted(file.bpe_merges.items(), key=lambda merge: merge[1])
    merges = [_merge(pair, merged, file.vocab) for pair, merged in ordered]
    model = {"type": "BPE", "vocab": ids, "merges": merges, "unk_token": file.vocab[0]}
    # `str.split` also splits at the four separator controls.
    fold = replace_step(r"[\s\x1c-\x1f]+", " ", "Regex")
    split = {"type": "Split", "pattern": {"String": " "}, "behavior": "Removed", "invert": False}
    pipeline = Pipeline([fold, TRIM, replace_step(" ", " " + _SPACE)], [split], [])
    decoder = {"type": "Sequence", "decoders": [replace_step(_SPACE, " "), {"type": "Fuse"}]}
    return TextbookEngine(pipeline.document(model | {"ignore_merges": True}, decoder))


def _merge(pair: str, merged: int, vocab: dict[int, str]) -> list[str]:
    if not (match := regex.fullmatch(r"\(\s*(\d{1,9})\s*,\s*(\d{1,9})\s*\)", pair)):
        raise TokwrightError(f"the merge {pair[:40]!r} is not a pair of ids such as '(1, 2)'")
    parts = [vocab.get(int(token_id)) for token_id in match.groups()]
    if parts[0] is None or parts[1] is None or vocab.get(merged) != parts[0] + parts[1]:
        raise TokwrightError(f"the merge {pair} does not spell the token with id {merged}")
    return [parts[0], parts[1]]
