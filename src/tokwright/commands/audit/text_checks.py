"""Faults that show when text goes through: unusual inputs, round trips and cut words."""

import unicodedata
from collections.abc import Callable, Iterator

from tokwright.commands.audit.finding import Finding, Severity
from tokwright.core.data import Row
from tokwright.core.errors import EngineFailed, TokwrightError, blame
from tokwright.render.view import counted
from tokwright.tokenizer.base import Tokenizer
from tokwright.tokenizer.engines.decoder import stated_decoder
from tokwright.tokenizer.model.pipeline import MARKER
from tokwright.tokenizer.spans.align import CAUSES

Decode = Callable[[list[int]], str]

# By name: a text, and how many times it is repeated.
UNUSUAL = {
    "empty": ("", 1),
    "a lone space": (" ", 1),
    "outer spaces": (" a ", 1),
    "mixed whitespace": ("a\n\n  b\tc\r\n", 1),
    "no-break space": ("a\xa0b", 1),
    "capitals": ("Hello World", 1),
    "punctuation": ("it's 3.5, ok?", 1),
    "byte order mark": ("\ufeffid", 1),
    "zero-width space": ("a\u200bb", 1),
    "zero-width joiners": ("क्\u200dष می\u200cرود", 1),
    "direction marks": ("a\u200fb\u202ec", 1),
    "NUL": ("a\0b", 1),
    "control characters": ("a\x04b\x1b[0m", 1),
    "composed accents": ("café", 1),
    "decomposed accents": ("cafe\u0301 Vie\u0323\u0302t", 1),
    "compatibility forms": ("ﬁ ½ Ａ", 1),
    "emoji": ("🙂👩🏽\u200d🔬", 1),
    "rare characters": ("𓂀\ue000\U000e0067", 1),
    "word markers": (f"a{MARKER}b Ġc", 1),
    "10,000 repeats": ("a", 10_000),
    "a million spaces": (" ", 1_000_000),
}
_SHOWN_IDS, _SHOWN_CHARS = 16, 40
_FAILURES: dict[str, tuple[Severity, str]] = {
    "unknown": ("serious", "Characters become the unknown token"),
    "dropped": ("serious", "Characters vanish with no sign"),
    "normalized": ("warning", "Characters come back changed"),
    "spacing": ("warning", "Whitespace comes back changed"),
    "decoder": ("warning", "The tokens keep the text, but the decoder changes it"),
}


def try_unusual(tokenizer: Tokenizer) -> list[Row]:
    decode = decoder_of(tokenizer)
    return [
        {"tokenizer": tokenizer.name, "input": name, "text": text, "repeat": repeat}
        | round_trip(tokenizer, decode, text * repeat)
        for name, (text, repeat) in UNUSUAL.items()
    ]


def decoder_of(tokenizer: Tokenizer) -> Decode:
    """As `transformers` decodes. The two lines differ only if byte-level tokens have an unusual
    decoder."""
    pipeline = tokenizer.pipeline
    is_usual = [step["type"] for step in pipeline.decoders] == ["ByteLevel"]
    if tokenizer.definition.library != "tokenizers" or is_usual or not pipeline.has("ByteLevel"):
        return tokenizer.decode
    return blame("could not decode")(stated_decoder(tokenizer.definition))


def round_trip(tokenizer: Tokenizer, decode: Decode, text: str) -> Row:
    try:
        ids = tokenizer.encode(text)
        decoded = decode(ids)
        lost = {} if decoded == text else tokenizer.losses(text)
    except TokwrightError as error:
        reason = error.reason if isinstance(error, EngineFailed) else str(error)
        return {"tokens": None, "ids": [], "decoded": None, "causes": ["error"], "error": reason}
    causes = [cause for cause in CAUSES if lost.get(cause)]
    if decoded != text and not causes:
        causes = [_quiet_cause(text, decoded)]
    shown = {"ids": ids[:_SHOWN_IDS], "decoded": decoded[:_SHOWN_CHARS]}
    return {"tokens": len(ids), **shown, "causes": causes, "error": None}


def _quiet_cause(text: str, decoded: str) -> str:
    """Why a text changed although no character of it was lost."""
    if unicodedata.normalize("NFC", text) == unicodedata.normalize("NFC", decoded):
        return "normalized"
    return "spacing" if decoded.split() == text.split() else "decoder"


def is_broken(unusual: list[Row]) -> bool:
    """Whether the engine fails on short text. Many regex engines give up on a huge run."""
    return any(row["error"] and row["repeat"] == 1 for row in unusual)


def engine_errors(unusual: list[Row]) -> Iterator[Finding]:
    if failed := [row for row in unusual if row["error"]]:
        first = failed[0]
        yield Finding(
            "serious" if is_broken(unusual) else "warning",
            "engine_error",
            f"The engine fails on {counted(len(failed), 'unusual input')}: it {first['error']}.",
            first["text"],
            first["repeat"],
            count=len(failed),
        )


def tiktoken_overflow(tokenizer: Tokenizer) -> Iterator[Finding]:
    """Our engine works around this, but a program that calls tiktoken meets it."""
    if tokenizer.definition.library != "tiktoken":
        return
    text, repeat = UNUSUAL["a million spaces"]
    try:
        with blame("tiktoken"):
            tokenizer.engine.encode_unaided(text * repeat)
    except TokwrightError:
        message = "tiktoken itself fails on a very long run of whitespace: its regex overflows."
        yield Finding("warning", "tiktoken_overflow", message, text, repeat)


def round_trip_failures(unusual: list[Row], groups: list[Row]) -> Iterator[Finding]:
    """A finding for each cause. `groups` are the tokenizer's rows of loss on a corpus."""
    for cause, (severity, what) in _FAILURES.items():
        inputs = [row for row in unusual if cause in row["causes"]]
        lossy = [row for row in groups if cause in row["loss_examples"]]
        examples = [*inputs, *(row["loss_examples"][cause] for row in lossy)]
        if not examples:
            continue
        harmful = [x for x in examples if not _is_harmless(x["text"], x["decoded"])]
        example = min(harmful or examples, key=_clutter)
        if not harmful:
            severity, what = "note", _harmless(example["text"])
        elif cause == "decoder" and any(row["input"] == "capitals" for row in inputs):
            severity = "serious"
        chars = sum(row[f"{cause}_chars"] for row in lossy)
        places = [counted(len(inputs), "unusual input")] if inputs else []
        if chars:
            places.append(f"{counted(chars, 'character')} of the corpus")
        yield Finding(
            severity,
            f"round_trip_{cause}",
            f"{what} ({' and '.join(places)}).",
            example["text"],
            example.get("repeat", 1),
            count=chars + len(inputs),
        )


def _clutter(example: Row) -> tuple[int, int]:
    """The best example is short and fails for one cause."""
    return example.get("repeat", 1), len(example.get("causes", [None]))


def _is_harmless(text: str, decoded: str) -> bool:
    """Unicode holds the two equal, or they differ in SentencePiece's own sign for a space."""
    before, after = (unicodedata.normalize("NFC", x.replace(MARKER, " ")) for x in (text, decoded))
    return before == after and text != decoded


def _harmless(text: str) -> str:
    if MARKER in text:
        return f"The word marker {MARKER} in a text comes back as a space"
    return "Text comes back in another, equivalent Unicode form"


def words_split_at_marks(tokenizer: Tokenizer) -> Iterator[Finding]:
    if tokenizer.pipeline.splitters and (found := tokenizer.pretokenizer.word_split_at_marks()):
        word, parts = found
        yield Finding(
            "warning",
            "cuts_at_marks",
            f"The pre-tokenizer cuts words at combining marks, here into {parts} parts. No "
            "merge can rejoin them, which raises the cost of Indic scripts and Thai.",
            word,
            count=parts,
        )
