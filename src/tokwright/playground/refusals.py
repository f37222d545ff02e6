"""An error in the page's words: its fault, and advice that suits a page, chosen by its type."""

import json
import re

import msgspec
import regex

from tokwright.core.data import Json
from tokwright.core.errors import (
    GatedModel,
    HubUnavailable,
    NoSuchModel,
    PatternNeeded,
    PipelineNeeded,
    Quoted,
    TokwrightError,
    describe,
)
from tokwright.tokenizer.chat.template import TemplateFailed
from tokwright.tokenizer.model.patterns import PATTERNS


class TooLarge(TokwrightError):
    def __init__(self, what: str, limit: int) -> None:
        super().__init__(f"{what} is larger than the limit of {limit >> 20} MiB")


class NotAName(TokwrightError):
    """What was entered could only be a path, which the page may not name."""


class NotLoaded(TokwrightError):
    """Another tab unloaded this tokenizer, or the server has started again."""


# In both tables, the first type that fits counts.
_ADVICE: dict[type[BaseException], str] = {
    PatternNeeded: f"Enter a regex, or one of {', '.join(PATTERNS)}.",
    PipelineNeeded: "Drop the model's whole folder, or its tokenizer.json.",
    NoSuchModel: "Check the spelling. If it is private, drop its folder on this page.",
    GatedModel: "Then download its files there, and drop them on this page.",
    HubUnavailable: "Try again later, or drop its files on this page.",
    NotAName: "To add a file or a folder, drop it on this page.",
    TemplateFailed: "Switch Chat off to see the text alone.",
}
# What a library's exception means.
_MEANINGS: dict[tuple[type[BaseException], ...], str] = {
    (msgspec.ValidationError, KeyError): "a part that its format needs is missing or wrong",
    (msgspec.DecodeError, json.JSONDecodeError): "it is not valid JSON, and may be cut short",
    (UnicodeError,): "it is not UTF-8 text",
    (regex.error, re.error): "the split pattern is not a valid regex",
    (EOFError,): "it ends too soon, and may be cut short",
    (RecursionError,): "it is nested too deeply",
    (OSError,): "it could not be read",
    (BaseException,): "the library that reads and runs it refused",
}


def refusal(error: BaseException) -> Json:
    """`detail` is what a library or a template itself said, which the page keeps folded away."""
    if isinstance(error, TokwrightError):
        fault, quoted = error.fault, error.quoted
    else:
        fault, quoted = describe(error), Quoted("", error)
    advice = [text for kind, text in _ADVICE.items() if isinstance(error, kind)][:1]
    detail = None
    if isinstance(error, TemplateFailed):
        fault, detail = (
            "Its chat template does not take this text as a user's message",
            error.reason,
        )
    elif not advice and quoted:
        meanings = (text for kinds, text in _MEANINGS.items() if isinstance(quoted.error, kinds))
        fault, detail = quoted.before + next(meanings), describe(quoted.error)
    message = " ".join([fault.rstrip(".") + ".", *advice])
    return {"message": message, "detail": detail, "kind": type(error).__name__}
