"""Judging a converted tokenizer against its source, before it is written."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from tokwright.commands.convert.limits import CAUSES, known_cause
from tokwright.commands.convert.to_gguf import Split, gguf_cause, gguf_notes
from tokwright.commands.diff.result import Difference
from tokwright.core.data import Json
from tokwright.core.errors import TokwrightError
from tokwright.tokenizer.base import Tokenizer
from tokwright.tokenizer.loading import load_path
from tokwright.tokenizer.model.models import ListedBPE


def load_files(files: dict[str, bytes], name: str, as_folder: bool) -> Tokenizer:
    """What a user will get by loading the folder of these files, or else the first of them."""
    with TemporaryDirectory() as temporary:
        folder = Path(temporary)
        for file, data in files.items():
            (folder / file).parent.mkdir(exist_ok=True)
            (folder / file).write_bytes(data)
        return load_path(folder if as_folder else folder / next(iter(files)), name)


def with_causes(
    source: Tokenizer, converted: Tokenizer, split: Split | None, differences: list[Difference]
) -> Iterator[Json]:
    """Each difference with its cause. One that a file of this format could avoid is an error."""
    for difference in differences:
        text, ids_a, ids_b = difference["text"], difference["ids_a"], difference["ids_b"]
        if converted.format == "gguf":
            cause = gguf_cause(source, converted, split, difference)
        else:
            cause = known_cause(source, converted, text, difference["specials"])
        if cause is None:
            raise TokwrightError(
                f"on {text[:60]!r} it gives {ids_a[:8]}, and the new file would give {ids_b[:8]} "
                f"(they part at the {difference['stage']})"
            )
        yield {"cause": cause, "text": text, "source_ids": ids_a, "converted_ids": ids_b}


def conversion_notes(
    source: Tokenizer, converted: Tokenizer, differences: list[Json]
) -> Iterator[str]:
    found = {difference["cause"] for difference in differences}
    if converted.format == "gguf":
        yield from gguf_notes(source, converted, found)
    elif converted.definition.library != "tiktoken":
        yield from (
            x.explanation for name, x in CAUSES.items() if name in found or x.applies(source)
        )
    definition, model = source.definition, source.model
    stored = {
        "padding": definition.padding,
        "truncation": definition.truncation,
        "dropout": isinstance(model, ListedBPE) and model.dropout,
    }
    if dropped := [name for name, value in stored.items() if value]:
        yield f"The source's stored {' and '.join(dropped)} settings were left out."
    if source.pipeline.post_processor and source.wrapping != converted.wrapping:
        before, after = source.wrapping
        yield f"The source can put the ids {before} before a text and {after} after it; add them."
    if converted.definition.library != "tiktoken":
        return
    if converted.pipeline.has("NFC"):
        yield 'tiktoken has no normalizer: give it unicodedata.normalize("NFC", text).'
    if always := converted.pipeline.matched_tokens("text"):
        yield (
            f"Added tokens such as {always[0].content} are not special, so they are matched in any "
            "text: give tiktoken the config's always_allowed as allowed_special."
        )
