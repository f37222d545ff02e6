"""What `train` is asked to make."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from numbers import Integral
from pathlib import Path

import regex

from tokwright.commands.options import Strings, StrPath, list_strings
from tokwright.commands.train.splitting import superword_pattern, with_digits
from tokwright.core.errors import TokwrightError, blame
from tokwright.core.files import read_bytes
from tokwright.tokenizer.base import Tokenizer, tokenizer_of
from tokwright.tokenizer.chat.template import ChatTemplate, Conversation
from tokwright.tokenizer.model.alphabet import ALPHABET
from tokwright.tokenizer.model.config import Config
from tokwright.tokenizer.model.definition import Definition
from tokwright.tokenizer.model.models import ListedBPE
from tokwright.tokenizer.model.patterns import resolve
from tokwright.tokenizer.model.pipeline import (
    BYTE_LEVEL,
    AddedToken,
    Pipeline,
    split_step,
    wrapping_step,
)
from tokwright.tokenizer.model.vocabulary import MAX_ID

OBJECTIVES = ("compression", "fair")
TRANSITION, SAMPLE_MB = 0.8, 128
LEAST_WEIGHT, MOST_WEIGHT = 1e-6, 1e6
_MAX_SIZES = 64
_SIZE = regex.compile(r" *[1-9](?:_?[0-9]){0,20} *")
_TRIAL = Conversation([{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hi"}])

Pairs = list[tuple[int, int]]
"""Merges in order. Pair i makes token 256 + i."""


@dataclass(frozen=True)
class Superword:
    transition: float
    """The share of the vocabulary that is learned within words."""
    sample_mb: float
    seed: int


@dataclass(frozen=True)
class Recipe:
    sizes: list[int]
    word_pattern: str
    special: list[str]
    config: Config
    superword: Superword | None

    @property
    def pattern(self) -> str:
        """The pattern of the finished tokenizer."""
        return superword_pattern(self.word_pattern) if self.superword else self.word_pattern

    def merges_in(self, size: int) -> int:
        """How many merges a vocabulary of this size has room for."""
        return max(size - 256 - len(self.special), 0)

    def definition(self, pairs: Pairs, pattern: str) -> Definition:
        """Ids follow the order of merging, as tiktoken's ranks must. Special tokens come last."""
        tokens = list(ALPHABET)
        for left, right in pairs:
            tokens.append(tokens[left] + tokens[right])
        ids = {token: i for i, token in enumerate(self.special, len(tokens))}
        added = tuple(AddedToken(id=i, content=token, special=True) for token, i in ids.items())
        bos, eos = map(self.config.special_tokens.get, ("bos_token", "eos_token"))
        processor = wrapping_step([(bos, ids[bos])], []) if bos else None
        pipeline = Pipeline((), (split_step(pattern), BYTE_LEVEL), added, BYTE_LEVEL, processor)
        model = ListedBPE(
            vocab={token: i for i, token in enumerate(tokens)},
            listed=[(tokens[left], tokens[right]) for left, right in pairs],
        )
        config = replace(self.config, stop_ids=(ids[eos],) if eos else ())
        return Definition(pipeline, model, config=config)

    def tokenizer(self, pairs: Pairs, pattern: str) -> Tokenizer:
        return tokenizer_of(self.definition(pairs, pattern), "the new tokenizer")


def read_sizes(given: int | str | Iterable[int | str], least: int) -> list[int]:
    """The distinct sizes, from the smallest up."""
    items = given if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    sizes = set()
    for item in items:
        for part in item.split(",") if isinstance(item, str) else [item]:
            if not (isinstance(part, Integral) or _SIZE.fullmatch(str(part))):
                raise TokwrightError(
                    f"--vocab-size takes whole numbers, such as 32000 or 16000,32000, not {item!r}"
                )
            sizes.add(int(part))
    if not (sizes and least <= min(sizes) and max(sizes) < MAX_ID):
        raise TokwrightError(
            f"--vocab-size must be from {least} (the bytes and special tokens) to {MAX_ID - 1:,}"
        )
    if len(sizes) > _MAX_SIZES:
        raise TokwrightError(f"--vocab-size is past the limit of {_MAX_SIZES} sizes")
    return sorted(sizes)


def read_pattern(pattern: str, digits: int | None) -> str:
    if digits not in (None, 1, 3):
        raise TokwrightError(f"--digits must be 1 or 3, not {digits!r}")
    with blame("--pattern"):
        return resolve(pattern) if digits is None else with_digits(resolve(pattern), digits)


def read_special(special: Strings, named: Mapping[str, str]) -> list[str]:
    """The special tokens as given, then those that only a role names."""
    tokens = list_strings("special token", special)
    options = dict.fromkeys(tokens, "--special")
    for role, token in named.items():
        if token not in tokens:
            tokens.append(token)
            options[token] = f"--{role.removesuffix('_token')}"
    for token in tokens:
        with blame(f"{options[token]} {token!r}"):
            if len(token.encode()) < 2 or token in set(ALPHABET):
                raise TokwrightError("it is empty, or one of the 256 byte tokens")
            if tokens.count(token) > 1:
                raise TokwrightError("it is given twice")
    return tokens


def read_weights(given: Mapping[str, float] | Strings) -> dict[str, float]:
    entries: list[tuple[str, float | str]]
    if isinstance(given, Mapping):
        entries = list(given.items())
    else:
        entries = [spec.rpartition("=")[::2] for spec in list_strings("weight", given)]
    weights: dict[str, float] = {}
    for label, value in entries:
        with blame(f"--weight {label}={value}" if label else f"--weight {value}"):
            if not label:
                raise TokwrightError("it needs the form LABEL=W")
            if label in weights:
                raise TokwrightError("that group has a weight already")
            weights[label] = float(value)
            if not LEAST_WEIGHT <= weights[label] <= MOST_WEIGHT:
                raise TokwrightError(f"W must be from {LEAST_WEIGHT:f} to {MOST_WEIGHT:,.0f}")
    return weights


def read_superword(
    superword: bool, transition: float | None, sample_mb: float | None, seed: int | None
) -> Superword | None:
    if not superword:
        given = {"--transition": transition, "--sample-mb": sample_mb, "--seed": seed}
        for option in (option for option, value in given.items() if value is not None):
            raise TokwrightError(f"{option} needs --superword")
        return None
    settings = Superword(
        TRANSITION if transition is None else transition,
        SAMPLE_MB if sample_mb is None else sample_mb,
        seed or 0,
    )
    if not 0 <= settings.transition <= 1:
        raise TokwrightError("--transition must be from 0 to 1")
    if not 0 < settings.sample_mb <= 2000:
        raise TokwrightError("--sample-mb must be above 0 and at most 2000")
    if settings.seed < 0:
        raise TokwrightError("--seed must not be negative")
    return settings


def read_config(named: Mapping[str, str], template: StrPath | None) -> Config:
    """The named tokens, and a chat template that has rendered a short conversation."""
    if template is None:
        return Config(named)
    with blame(template):
        source = read_bytes(Path(template).expanduser()).decode().replace("\r\n", "\n")
        if not regex.search(r"\{[{%].*\bmessages\b", source, regex.DOTALL):
            raise TokwrightError("it is no chat template, as it never reads `messages`")
        if regex.match(r'\s*\{\s*"', source):
            raise TokwrightError("it is JSON: give a file that holds the Jinja template alone")
        ChatTemplate({"default": source}, named).render(_TRIAL)
    return Config(named, chat_templates={"default": source})


def template_notes(recipe: Recipe) -> list[str]:
    """What the chat template writes that the tokenizer would not read as one token."""
    source, notes = recipe.config.chat_templates.get("default", ""), []
    for role in ("bos", "eos", "pad"):
        if f"{role}_token" in source and f"{role}_token" not in recipe.config.special_tokens:
            notes.append(f"The chat template uses {role}_token, which is empty without --{role}.")
    markers = regex.findall(r"<\|\w+\|>|<(?:start|end)_of_\w+>|\[/?INST\]", source)
    if plain := sorted(set(markers).difference(recipe.special)):
        notes.append(f"The chat template's {', '.join(plain)} will be plain text: see --special.")
    return notes
