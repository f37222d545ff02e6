"""Faults of a chat template: split markers, a doubled BOS, and a turn that never ends."""

from collections.abc import Iterator

import regex

from tokwright.commands.audit.finding import Finding, Severity
from tokwright.render.view import counted, listing
from tokwright.tokenizer.base import Tokenizer
from tokwright.tokenizer.chat.samples import CONVERSATIONS
from tokwright.tokenizer.chat.template import ChatTemplate, TemplateFailed
from tokwright.tokenizer.formats.gguf_tokens import ends_by_name

_PLAIN = ("one turn", "generation prompt", "several turns")
_MARKER = regex.compile(r"<+[^<>\s]{1,60}>+|\[/?[A-Za-z_]{3,60}\]")
# Instructions about tools hold tags that are meant as text. One with a bar never is.
_BARRED_MARKER = regex.compile(r"<[|｜][^<>\s]{1,60}>")


def chat_template(tokenizer: Tokenizer) -> Iterator[Finding]:
    if (template := ChatTemplate.of(tokenizer.config)) is None:
        return
    texts: dict[str, str] = {}
    for name in dict.fromkeys((*_PLAIN, *CONVERSATIONS)):
        try:
            texts[name] = template.render(CONVERSATIONS[name])
        except TemplateFailed as error:
            if name in _PLAIN:
                message = f"The chat template fails on a plain conversation: {error.reason}"
                yield Finding("serious", "chat_error", message.rstrip(".") + ".")
                return
    yield from _split_markers(tokenizer, texts)
    yield from _double_bos(tokenizer, texts["one turn"])
    yield from _endless_turn(tokenizer, texts["several turns"])


def _split_markers(tokenizer: Tokenizer, texts: dict[str, str]) -> Iterator[Finding]:
    split: dict[str, None] = {}
    for name, text in texts.items():
        tokens = [tokenizer.vocabulary.tokens[i] for i in set(tokenizer.encode(text, "parse"))]
        pattern = _BARRED_MARKER if CONVERSATIONS[name].tools else _MARKER
        for marker in dict.fromkeys(pattern.findall(text)):
            if not any(marker.encode() in token for token in tokens):
                split[marker] = None
    if markers := list(split):
        yield Finding(
            "warning",
            "chat_markers",
            f"The chat template writes {counted(len(markers), 'marker')} with no single token: "
            f"{listing(markers)}. A model knows one only if it was trained on its pieces.",
            markers[0],
            count=len(markers),
        )


def _double_bos(tokenizer: Tokenizer, text: str) -> Iterator[Finding]:
    ids, before = tokenizer.encode(text, "parse"), tokenizer.wrapping[0]
    starts = {*before, *_ids_of(tokenizer, "bos_token")}
    # A Llama pipeline puts a space's token between two special tokens.
    first = [i for i in ids[:3] if tokenizer.vocabulary.tokens[i].strip()][:2]
    if not first or first[0] not in starts:
        return
    name = tokenizer.decode(first[:1])
    if first[1:] == first[:1]:
        message = f"The chat template writes {name} twice at the start."
        yield Finding("serious", "chat_double_bos", message, text, ids=first[:1])
    elif first[0] in before:
        message = (
            f"The chat template writes {name} and the tokenizer adds it too, so it comes twice "
            "unless the template's text is encoded with add_special_tokens=False."
        )
        yield Finding("warning", "chat_double_bos", message, text, ids=first[:1])


def _endless_turn(tokenizer: Tokenizer, text: str) -> Iterator[Finding]:
    """A model has learnt to write what follows its answer, so generation must stop on that."""
    _, answer, question, last = (str(m["content"]) for m in CONVERSATIONS["several turns"].messages)
    if last not in text:
        return
    # Some templates close no turn: the marker of the next one ends it.
    between = text.partition(answer)[2].partition(question.split()[0])[0]
    ending = text.rpartition(last)[2].strip() or between.strip()
    ids = tokenizer.encode(ending, "parse")
    stops = {*tokenizer.config.stop_ids, *_ids_of(tokenizer, "eos_token")}
    added = tokenizer.vocabulary.added
    closers = [i for i in ids if added.get(i, "").strip()]
    if stops.intersection(ids) or not (closers or _MARKER.search(ending)):
        return
    if closers:
        fault = f"{added[closers[0]]} (id {closers[0]}), which no config names as EOS"
    else:
        fault = f"{_MARKER.findall(ending)[0]}, which is no token and so cannot be an EOS"
    message = f"The chat template ends an answer with {fault}: generation runs on past it"
    severity: Severity = "serious"
    known = ends_by_name(set(added.values())) if tokenizer.format == "gguf" else set()
    if any(added[i] in known for i in closers):
        severity, message = "warning", f"{message}, but not in llama.cpp, which knows it by name"
    yield Finding(severity, "chat_eos", f"{message}.", ending, ids=closers[:1])


def _ids_of(tokenizer: Tokenizer, role: str) -> list[int]:
    content = tokenizer.config.special_tokens.get(role)
    return [i for i, added in tokenizer.vocabulary.added.items() if added == content]
