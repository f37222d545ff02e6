"""Groups named by FLORES codes, such as hin_Deva, under the names that people know."""

from collections import Counter
from collections.abc import Iterable
from functools import cache
from typing import Any

import regex
from langcodes import Language
from langcodes.registry_parser import parse_registry

_CODE = regex.compile(r"([a-z]{3})_([A-Z][a-z]{3})")
_INDIC_SCRIPTS = {"Beng", "Deva", "Gujr", "Guru", "Knda", "Mlym", "Mtei", "Olck", "Orya", "Sinh"}
_INDIC_SCRIPTS |= {"Taml", "Telu"}
_INDIC_IN_ARABIC = {"urd", "snd", "kas"}


def is_indic(group: str) -> bool:
    code = _CODE.fullmatch(group)
    return bool(code and (code[2] in _INDIC_SCRIPTS or code[1] in _INDIC_IN_ARABIC))


def names_of(groups: Iterable[str]) -> dict[str, str]:
    """The shortest name that no other group has: the language, with its script, or the code."""
    choices = {group: _choices(group) for group in groups}
    uses = Counter(name for names in choices.values() for name in set(names))
    return {
        group: next((name for name in names if uses[name] == 1), group)
        for group, names in choices.items()
    }


def _choices(group: str) -> list[str]:
    if not _CODE.fullmatch(group):
        return [group.removeprefix("probe:"), group]
    language = Language.get(group)
    name = language.language_name().partition(" (")[0]
    if name.startswith("Unknown"):
        return [group]
    return [name, f"{name} ({language.script_name()})", group]


def _other_names(group: str) -> list[str]:
    """What else a reader may look the group up by: its code, or Bengali for Bangla."""
    if not _CODE.fullmatch(group):
        return [group]
    return [group, *_registered_names().get(Language.get(group).language, [])]


@cache
def _registered_names() -> dict[str | None, list[str]]:
    entries = (entry for entry in parse_registry() if entry["Type"] == "language")
    return {
        entry["Subtag"]: [name.partition(" (")[0] for name in entry["Description"]]
        for entry in entries
    }


def renamed(data: dict[str, Any]) -> dict[str, Any]:
    """The report's data with every group under its name, and marked if it is Indic."""
    tables = ("rows", "domains", "indic", "sentences")
    names = names_of({row["group"] for key in tables for row in data[key]})
    result = data | {
        key: [
            row | {"group": names[row["group"]], "indic": is_indic(row["group"])}
            for row in data[key]
        ]
        for key in tables
    }
    result["summary"] = [
        entry
        | {"worst_group": names.get(entry["worst_group"])}
        | {key: [names[group] for group in entry[key]] for key in ("left_out", "lossy_groups")}
        for entry in data["summary"]
    ]
    result["signature"] = data["signature"] | {
        "reference": names.get(data["signature"]["reference"])
    }
    result["other_names"] = {name: _other_names(group) for group, name in names.items()}
    result["conventions"] = data["signature"]
    return result
