"""SentencePiece's rules for decoded text, as the decoder steps of a tokenizer.json."""

from itertools import product

from sentencepiece import SentencePieceNormalizer

from tokwright.core.data import Json
from tokwright.core.errors import TokwrightError
from tokwright.tokenizer.formats.sentencepiece import parse
from tokwright.tokenizer.model.pipeline import replace_step

_MAX_RULES = 1000


def decoder_steps(file: bytes) -> list[Json]:
    """SentencePiece applies all its rules in one pass, and a decoder applies one after another.

    The two agree if no rule can match inside, across or in the output of another's match.
    """
    proto = parse(file)
    spec = proto.denormalizer_spec
    if not spec.precompiled_charsmap:
        return []
    proto.normalizer_spec.CopyFrom(spec)
    rules = dict(SentencePieceNormalizer(model_proto=proto.SerializeToString()).Decompile())
    if (
        spec.add_dummy_prefix
        or spec.remove_extra_whitespaces
        or spec.escape_whitespaces
        or len(rules) > _MAX_RULES
        or not all(rules.values())
        or any(
            _overlap(first, second) for first, second in product(rules, rules) if first != second
        )
        or any(
            _overlap(new, old) or _overlap(old, new) for new, old in product(rules.values(), rules)
        )
    ):
        raise TokwrightError(
            "it has a denormalizer whose rules a decoder cannot apply one after another"
        )
    return [replace_step(old, new) for old, new in rules.items()]


def _overlap(first: str, second: str) -> bool:
    """Whether `second` can begin within `first`."""
    ends = (first[start:] for start in range(len(first)))
    return any(end.startswith(second) or second.startswith(end) for end in ends)
