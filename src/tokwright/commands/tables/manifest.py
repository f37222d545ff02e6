"""The tokenizers of a study, in families that each have a baseline."""

import os
import tomllib
from collections import Counter
from pathlib import Path
from typing import Any

import msgspec

from tokwright.core.errors import TokwrightError, blame
from tokwright.core.files import read_bytes, split_label
from tokwright.tokenizer.loading import list_specs, load


class Member(msgspec.Struct, forbid_unknown_fields=True):
    """A tokenizer that is not loaded until its turn comes."""

    path: Any
    name: str = ""
    alignment: str | int | float | None = None
    inverted: bool | None = None
    vocab_size: int | str | None = None
    baseline: bool = False


def read_manifest(path: Path, baseline: str | None) -> list[Member]:
    with blame(path):
        document = tomllib.loads(read_bytes(path).decode())
        if list(document) not in (["tokenizer"], ["tokenizers"]) or not any(document.values()):
            raise TokwrightError("it must hold a [[tokenizer]] table for each, and nothing else")
        (tables,) = document.values()
        members = msgspec.convert(tables, list[Member])
        for member in members:
            if not isinstance(member.path, str) or not member.path:
                raise TokwrightError(f"the path {member.path!r} names no tokenizer")
            member.name = member.name or member.path
            if os.path.exists(beside := path.parent / member.path):
                member.path = beside
        return _with_baselines(members, baseline)


def list_members(specs: Any, baseline: str | None) -> list[Member]:
    """One family of one spec, several, or `{label: spec}`. The first is the default baseline."""
    members = [Member(spec, label) if label else _member(spec) for spec, label in list_specs(specs)]
    if not members:
        raise TokwrightError("name at least one tokenizer, or give --manifest")
    members[0].baseline = True
    return _with_baselines(members, baseline)


def families(members: list[Member]) -> list[list[int]]:
    """Each family as places in `members`, with its baseline first."""
    found: dict[str, list[int]] = {}
    for place, member in enumerate(members):
        found.setdefault(str(member.vocab_size), []).append(place)
    return [sorted(places, key=lambda i: not members[i].baseline) for places in found.values()]


def _member(spec: Any) -> Member:
    if isinstance(spec, str | os.PathLike):
        label, source = split_label(os.fspath(spec))
        return Member(spec, label or source)
    tokenizer = load(spec)
    return Member(tokenizer, tokenizer.name)


def _with_baselines(members: list[Member], chosen: str | None) -> list[Member]:
    names = [member.name for member in members]
    if chosen is not None and chosen not in names:
        raise TokwrightError(f"--baseline {chosen} is none of {', '.join(dict.fromkeys(names))}")
    for places in families(members):
        family = [members[place] for place in places]
        name, uses = Counter(member.name for member in family).most_common(1)[0]
        if uses > 1:
            raise TokwrightError(f"two tokenizers of a family are named {name}: name them apart")
        if any(member.name == chosen for member in family):
            for member in family:
                member.baseline = member.name == chosen
        if (count := sum(member.baseline for member in family)) != 1:
            size = family[0].vocab_size
            which = "with no vocab_size" if size is None else f"of vocab_size {size}"
            raise TokwrightError(f"the family {which} needs one baseline = true, and has {count}")
    return members
