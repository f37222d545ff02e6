"""Inputs made from two vocabularies and pipelines to provoke a difference."""

import random
import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import suppress
from itertools import chain, pairwise, product

import msgspec

from tokwright.corpus.corpus import SAMPLE
from tokwright.tokenizer.base import Tokenizer
from tokwright.tokenizer.chat.samples import CONVERSATIONS
from tokwright.tokenizer.chat.template import ChatTemplate, TemplateFailed
from tokwright.tokenizer.model.models import ListedBPE

_RUNS = (*range(1, 41), 63, 64, 65, 100, 101, 128, 129, 257, 1000)
_SPACES = " \t\n\r\x0b\x0c\x1c\x85\xa0\u2003\u2028\u3000"
_ENDINGS = ("s", "t", "re", "ve", "m", "ll", "d", "x")
_WORDS = ("café", "Tiếng Việt", "İstanbul", "Straße", "ΟΔΟΣ", "ǅ", "한글", "ज़रा", "がぎ", "ﬁ①Ａ½™")
_CLASSES = (
    "a",
    "Ab",
    "AB",
    "1",
    "12",
    " ",
    "  ",
    "\n",
    "\r\n",
    "'",
    ".",
    "/",
    "_",
    "\u0301",
    "中",
    "🙂",
)
# Bytes that complete a character which a token cuts off at its start or its end.
_HEADS = (b"", b"\xc3", b"\xe4", b"\xe4\xb8", b"\xf0", b"\xf0\x9f", b"\xf0\x9f\x98")
_TAILS = (b"", b"\xa0", b"\xa0\xa0", b"\x80\xa0", b"\x9f\x98\xa0", b"\x80\xa0\xa0")
_MARKER = re.compile(rb"<[^<>\s]{2,}>|\[/?[A-Z_]{3,}\]")
_JOINED_TOKENS = 20_000
_TOKENS_PER_ENDING = 10
_MOVED_MERGES = 1_000
_DECODED_TOKENS = 400


def provoking(tokenizers: list[Tokenizer]) -> dict[str, list[str]]:
    """Groups of texts, which do not depend on the order of the tokenizers."""
    tokens = _token_texts(set(chain.from_iterable(t.vocabulary.tokens for t in tokenizers)))
    draw = random.Random(0).choices
    added = {text for side in tokenizers for text in side.vocabulary.added.values()}
    groups = {
        "digits": _digits(),
        "whitespace": _whitespace(),
        "contractions": _contractions(tokens),
        "characters": _characters(),
        "boundaries": map("".join, product(_CLASSES, repeat=3)),
        "pipeline": in_context(added | {x for side in tokenizers for x in _literals(side)}),
        "tokens": tokens,
        "token-pairs": (
            "".join(draw(tokens, k=2)) for _ in range(min(_JOINED_TOKENS, len(tokens) ** 2))
        ),
        "merges": _contested_merges(*tokenizers) if len(tokenizers) == 2 else [],
        "long": _long(),
    }
    return {f"provoke:{name}": listed for name, x in groups.items() if (listed := list(x))}


def chats(tokenizers: list[Tokenizer]) -> list[str]:
    """What the chat templates give a model, where markers meet line ends and ordinary text."""
    texts = set()
    for template in filter(None, (ChatTemplate.of(side.config) for side in tokenizers)):
        # The conversations that a template may refuse come last.
        with suppress(TemplateFailed):
            for conversation in CONVERSATIONS.values():
                texts.add(template.render(conversation))
    return sorted(texts - {""})


def lookalikes(tokenizers: list[Tokenizer]) -> set[str]:
    """Tokens that a program may take for special by their names, as llama.cpp does with `</s>`."""
    tokens = chain.from_iterable(side.vocabulary.tokens for side in tokenizers)
    return set(_token_texts(set(filter(_MARKER.fullmatch, tokens))))


def for_decoding(a: Tokenizer, b: Tokenizer) -> list[str]:
    """Texts for what decoders get wrong: spaces, word marks, bytes, clean-ups and added tokens."""
    files = sorted(SAMPLE.glob("parallel/*.txt"))
    lines = [path.read_text("utf-8").partition("\n")[0] for path in files]
    spaced = [f"{x}a{y}b{x}" for x, y in product(("", " ", "  ", "\n", "\t"), repeat=2)]
    marks = [f"a {mark} b" for mark in (*".,?!'-", "n't", "'s", "do not")]
    added = {token.content for side in (a, b) for token in side.pipeline.matched_tokens("text")}
    tokens = _token_texts(set(a.vocabulary.tokens[:_DECODED_TOKENS]))
    strings = {*sorted(added)[:_DECODED_TOKENS], *_literals(a), *_literals(b)}
    return [
        "Hello world",
        *spaced,
        *marks,
        *_WORDS,
        *_CLASSES,
        *lines,
        *tokens,
        *in_context(strings),
    ]


def in_context(strings: Collection[str]) -> list[str]:
    """Alone, inside a word, between spaces and repeated, which tells added tokens' flags apart."""
    return [
        text
        for x in sorted(strings)
        for text in (x, f"a{x}b", f"a {x} b", f" {x}{x}\n", f"{x.swapcase()}.")
    ]


def _digits() -> Iterator[str]:
    for size in range(1, 21):
        for digits in ("1234567890", "2024", "0", "١٢٣", "१२३", "１２３"):
            run = (digits * size)[:size]
            yield from (run, f"x {run}", f"x =  {run}", f"a{run}b", f"-{run}.{run},{run}")


def _whitespace() -> Iterator[str]:
    runs = [char * size for char, size in product(" \t\n", _RUNS)]
    for run in (*runs, *_SPACES, *map("".join, product(_SPACES, repeat=2))):
        yield from (run, f"a{run}", f"{run}a", f"a{run}b", f".{run}1")
    # Regex engines disagree on which of these are spaces, and that moves the end of a run.
    for char, run in product(_SPACES + "\x1f\u180e\u200b\ufeff", ("  ", "\n\n", "..")):
        yield from (f"a{run}{char}", f"a{char}{run}b")


def _contractions(tokens: list[str]) -> Iterator[str]:
    for stem, mark, ending in product(("", "it", "IT", "we ", "1"), "'’", _ENDINGS):
        for cased in dict.fromkeys((ending, ending.upper(), ending.title())):
            yield from (stem + mark + cased, f"{stem}{mark}{cased}he{mark}")
    # A cut after an ending changes the ids only where it falls inside a token, as in 'The.
    starting = defaultdict(list)
    for token in tokens:
        for size in (1, 2):
            if token[:size].lower() in _ENDINGS and len(token) > size:
                starting[token[:size]].append(token)
    yield from (f"'{token}" for found in starting.values() for token in found[:_TOKENS_PER_ENDING])


def _characters() -> Iterator[str]:
    """Every byte that text can hold, and a spread of each script and normal form."""
    points = [*range(0x800), *range(0x2000, 0x2070), *range(0x800, 0x10000, 23), 0x2581, 0xFEFF]
    # Engines carry different Unicode versions, but all know what version 3.2 assigned.
    old = [c for c in map(chr, points) if unicodedata.ucd_3_2_0.category(c) not in ("Cn", "Cs")]
    for char in (
        *old,
        *map(chr, range(0x100, 0x800, 64)),
        *"\ufffd🙂\U00050000\U000f0000\U00100000",
    ):
        yield from (char, f"a{char}b {char}{char}1")
    for word, form in product(_WORDS, ("NFC", "NFD", "NFKC", "NFKD")):
        text = unicodedata.normalize(form, word)  # type: ignore[arg-type]
        yield from (text, text.upper(), text.lower())
    yield from (char * size for char, size in product("a=-.中", _RUNS))


def _long() -> Iterator[str]:
    """Unigram engines round a score that is summed from the text's start."""
    files = sorted(SAMPLE.glob("parallel/*_Latn.txt"))
    yield " ".join(word for path in files for word in path.read_text("utf-8").split())


def _contested_merges(a: Tokenizer, b: Tokenizer) -> list[str]:
    """Where two merges want the same token, and the two files put them in opposite orders."""
    if not (isinstance(a.model, ListedBPE) and isinstance(b.model, ListedBPE)):
        return []
    if a.model.spellings != b.model.spellings:
        return []
    # Comparing the merges as JSON spares parsing them, where they are the same.
    as_json = (msgspec.json.encode(model.listed) for model in (a.model, b.model))
    if len({msgspec.json.format(merges, indent=-1) for merges in as_json}) == 1:
        return []
    first, second = sorted((a.model.places, b.model.places), key=list)
    in_first, in_second = ([m for m in x if m in y] for x, y in ((first, second), (second, first)))
    neighbours = set(pairwise(in_second))
    moved = [m for two in pairwise(in_first) if two not in neighbours for m in two]
    starting, ending = defaultdict(list), defaultdict(list)
    for merge in in_first if moved else ():
        starting[merge[0]].append(merge)
        ending[merge[1]].append(merge)
    contests = (
        (*x, y[1])
        for m in moved[:_MOVED_MERGES]
        for x, y in chain(product([m], starting[m[1]]), product(ending[m[0]], [m]))
        if (first[x] < first[y]) != (second[x] < second[y])
    )
    ids, tokens = a.model.spellings, a.vocabulary.tokens
    return _token_texts({b"".join(tokens[ids[part]] for part in three) for three in contests})


def _literals(tokenizer: Tokenizer) -> Iterator[str]:
    """The strings that the pipeline looks for or writes."""
    pipeline = tokenizer.pipeline
    for step in pipeline.normalizers + pipeline.pre_tokenizers:
        named = [step.get(key) for key in ("content", "prepend", "replacement", "delimiter")]
        yield from filter(None, [*named, step.get("pattern", {}).get("String")])
    yield from filter(None, [tokenizer.model.prefix, tokenizer.model.suffix])
    yield from ["<0x41>"] if tokenizer.vocabulary.byte_fallback else []


def _token_texts(tokens: set[bytes]) -> list[str]:
    return [text for token in sorted(tokens) if (text := _as_text(token))]


def _as_text(token: bytes) -> str | None:
    """The token's own text, with any partial character completed."""
    try:
        return token.decode()
    except UnicodeDecodeError:
        pass
    for head, tail in product(_HEADS, _TAILS):
        try:
            return (head + token + tail).decode()
        except UnicodeDecodeError:
            continue
    return None
