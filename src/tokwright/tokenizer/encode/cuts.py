"""Where a document can be cut into chunks without changing its ids.

A cut falls before a single space between two ordinary characters. It is allowed only where
this module can show, from the pipeline and the vocabulary, that no stage looks across it.
"""

import base64
from dataclasses import dataclass

import numpy as np
import regex

from tokwright.core.data import Json
from tokwright.core.hashing import short_hash
from tokwright.tokenizer.formats.charsmap_steps import is_guard
from tokwright.tokenizer.model.definition import Definition
from tokwright.tokenizer.model.models import BPE
from tokwright.tokenizer.model.patterns import at_a_space
from tokwright.tokenizer.model.pipeline import MARKER, TRIM, Pipeline, doubles_leading

# Characters that a normalizer may delete or turn into a space. No cut touches one.
FRAGILE = rf"[\s\p{{Cc}}\p{{Cf}}\ufffd{MARKER}]"
# These join the space before them, or gain a second one under NFKC.
CLINGING = r"[\p{M}\p{Sk}\p{Grapheme_Extend}\p{Decomposition_Type=Isolated}‗‾ͺ﹉-﹌ำຳﹱﹷﹹﹻﹽﹿ]"

# SentencePiece's built-in rule sets, which the tests check against FRAGILE and CLINGING.
KNOWN_CHARSMAPS = {
    "0942789e0111452f",  # nmt_nfkc as T5 and XLM-R carry it
    "1e2c7b43d3ee9755",  # nmt_nfkc
    "7e46d9e08af4b6a3",  # nfkc
    "2c03512e62f9ed96",  # nmt_nfkc_cf
    "d8dfef3d6db0eef0",  # nfkc_cf
}
_CHARACTERWISE = {"NFC", "NFD", "NFKC", "NFKD", "Lowercase", "Nmt"}
_DELETING = {"BertNormalizer", "StripAccents", "Strip"}
_DROPS_WHITESPACE = {"WhitespaceSplit", "Whitespace", "BertPreTokenizer"}
_SPACE_RUNS = ({"Regex": " {2,}"}, {"Regex": r"\s+"}, {"Regex": " +"})
# Past this many exceptions, a cut would spoil the lexicon for the tokenizers that share it.
_MAX_EXCEPTIONS = 16


@dataclass(frozen=True)
class Cut:
    """The characters, beyond FRAGILE and CLINGING, that may not stand beside a cut."""

    not_after: frozenset[str] = frozenset()
    not_before: frozenset[str] = frozenset()

    def __or__(self, other: "Cut") -> "Cut":
        return Cut(self.not_after | other.not_after, self.not_before | other.not_before)


def safe_cut(
    definition: Definition, specials: str, rounding_is_checked: bool = False
) -> Cut | None:
    """The cut that keeps this tokenizer's ids, or None if it needs whole documents."""
    pipeline = definition.pipeline
    if definition.word_prefix is not None:
        return Cut()
    if definition.model.suffix or not _normalizes_locally(definition):
        return None
    cut = _around_added_tokens(definition, specials)
    if pipeline.splitters:
        model_cut = Cut() if _splits_at_spaces(pipeline) else None
    elif rounding_is_checked:
        model_cut = Cut() if pipeline.space == MARKER else None
    else:
        model_cut = _between_merges(definition)
    if cut is None or model_cut is None:
        return None
    cut |= model_cut
    return cut if len(cut.not_after) + len(cut.not_before) <= _MAX_EXCEPTIONS else None


def known_charsmap(step: Json) -> bytes | None:
    """A normalizer step's compiled rules, if they are one of KNOWN_CHARSMAPS."""
    charsmap = base64.b64decode(step.get("precompiled_charsmap") or "")
    return charsmap if short_hash(charsmap) in KNOWN_CHARSMAPS else None


def _normalizes_locally(definition: Definition) -> bool:
    pipeline = definition.pipeline
    first = [step["type"] for step in pipeline.pre_tokenizers[:1]]
    # Deleting a character can leave a space at a chunk's edge, next to the space of a cut. That
    # is harmless only if every space stays a space, and is then dropped.
    rewritten = any(
        step.get("pattern") in (*_SPACE_RUNS, {"String": " "}) and step["content"] != " "
        for step in pipeline.normalizers
    )
    drops_whitespace = bool(_DROPS_WHITESPACE.intersection(first)) and not rewritten
    if pipeline.has("Prepend") and (pipeline.splitters or pipeline.space != MARKER):
        return False

    def is_local(step: Json) -> bool:
        if is_guard(step):  # It looks only at a mark and the letters before it.
            return True
        if _keeps_a_leading_space(step):  # No chunk begins with a space but a document's first.
            return definition.chunk_prefix != " "
        if step == TRIM:
            return (
                definition.chunk_prefix != " "
            )  # else it would take the space that a chunk starts with
        match step:
            case {"type": "Precompiled"}:
                return known_charsmap(step) is not None
            case {"type": "Prepend", "prepend": prefix}:
                return prefix == MARKER
            case {"type": "Strip", "strip_left": False}:
                return True
            case {"type": "Replace", "pattern": {"String": old}, "content": new} if old != " ":
                return bool(old and new) and not regex.search(FRAGILE, old + new)
            case {"type": "Replace", "pattern": pattern, "content": new}:
                if pattern in ({"String": " "}, _SPACE_RUNS[0]):
                    return new in (" ", MARKER)
                return pattern in _SPACE_RUNS and new == " "
        return step["type"] in _CHARACTERWISE or (step["type"] in _DELETING and drops_whitespace)

    return all(map(is_local, pipeline.normalizers))


def _splits_at_spaces(pipeline: Pipeline) -> bool:
    """Whether some step splits at every cut, and none before it can tell the difference."""
    space = pipeline.space
    for step in pipeline.pre_tokenizers:
        kind = step["type"]
        if kind == "Metaspace":
            return step.get("split") is not False and space in (" ", step["replacement"])
        if kind == "ByteLevel":
            return step.get("use_regex") is not False and space == " "
        if kind in _DROPS_WHITESPACE:
            return space == " "
        if kind == "Split" and step["pattern"] == {"String": space}:
            return (
                step["behavior"] in ("MergedWithNext", "Isolated", "Removed") and not step["invert"]
            )
        if kind == "Split" and "Regex" in step["pattern"] and space == " ":
            isolates = step["behavior"] == ("Removed" if step["invert"] else "Isolated")
            effect = at_a_space(step["pattern"]["Regex"])
            if effect != "ignores" or not isolates:
                return effect == "splits" and isolates
        elif kind not in ("Digits", "Punctuation"):
            return False
    return False


def _between_merges(definition: Definition) -> Cut | None:
    """With no pre-tokenizer, a BPE still breaks at a space unless some token reaches over it.

    Unigram is left out: its ties depend on the rounding of a score summed from the text's start.
    """
    model, vocabulary = definition.model, definition.vocabulary
    if not isinstance(model, BPE) or model.ignore_merges or model.prefix:
        return None
    keeps_every_character = vocabulary.unknown is not None or len(vocabulary.byte_fallback) == 256
    if (
        definition.pipeline.has("ByteLevel")
        or not keeps_every_character
        or b" " not in vocabulary.tokens
    ):
        return None
    packed = vocabulary.packed
    owners = np.repeat(np.arange(len(packed)), packed.lengths)
    inner = (packed.values[1:] == 32) & (packed.values[:-1] != 32) & (owners[1:] == owners[:-1])
    text = b"\n".join(packed.take(owners[1:][inner]).to_bytes()).decode(errors="ignore")
    before_a_space = _before_spaces(text)
    if before_a_space and (
        _rewrites_letters(definition.pipeline) or regex.search(r"<0x..> ", text)
    ):
        return None
    return Cut(before_a_space)


def _around_added_tokens(definition: Definition, specials: str) -> Cut | None:
    pipeline = definition.pipeline
    # Such a pipeline marks the start of every stretch between added tokens, as it does a chunk's.
    restarts = definition.chunk_prefix != " "
    not_after: set[str] = set()
    not_before: set[str] = set()
    for token in pipeline.matched_tokens(specials):
        content = token.content
        if token.normalized and pipeline.space == MARKER:
            content = content.replace(MARKER, " ")
        if " " in content and (restarts or token.single_word):
            return None
        after = set(_before_spaces(content) if " " in content else ())
        after.update(content[-1:] if restarts or token.rstrip else "")
        before = content[:1] if restarts else ""
        if (after or before) and token.normalized and _rewrites_letters(pipeline):
            return None
        not_after |= after
        not_before.update(before)
    return Cut(frozenset(not_after), frozenset(not_before))


def _before_spaces(text: str) -> frozenset[str]:
    return frozenset(regex.findall(r" (?<=(\S) )", text))


def _rewrites_letters(pipeline: Pipeline) -> bool:
    return any(
        step["type"] != "Prepend" and step.get("pattern") != {"String": " "}
        for step in pipeline.normalizers
        if not _keeps_a_leading_space(step)
    )


def _keeps_a_leading_space(step: Json) -> bool:
    return doubles_leading(step, " ") or doubles_leading(step, MARKER)
