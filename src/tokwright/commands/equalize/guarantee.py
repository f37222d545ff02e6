"""What a run can promise about the text that it leaves alone."""

from tokwright.commands.editing.effect import Effect
from tokwright.commands.equalize.job import Edit
from tokwright.commands.equalize.result import Guarantee
from tokwright.render.view import counted, listing


def guarantee(edit: Edit, on_corpus: dict[str, Effect]) -> Guarantee:
    """The groups are judged by the saved tokenizer, and unseen text by what was added."""
    unchanged = [group for group, effect in on_corpus.items() if effect.same_ids]
    statements = []
    if held := [group for group in edit.kept if group in unchanged]:
        statements.append(f"Every document of {listing(held)} in the corpus keeps its ids.")
    statements.append(_of_unseen_text(edit))
    if edit.change.moved and not edit.change.removed:
        statements.append("The special tokens have new ids, as the model needs them to come last.")
    return {
        "unchanged_groups": unchanged,
        "may_change": edit.reach,
        "scripts": edit.scripts if edit.reach == "own scripts" else [],
        "statement": " ".join(statements),
    }


def _either(names: list[str]) -> str:
    return " or ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def _of_unseen_text(edit: Edit) -> str:
    if removed := len(edit.change.removed):
        return f"With {counted(removed, 'token')} deleted, unseen text in any language may change."
    match edit.reach:
        case "nothing":
            return "Nothing was added or deleted, so any text keeps its ids."
        case "own scripts":
            signs = f" (which include {' '.join(edit.signs)})" if edit.signs else ""
            return f"Any text without {_either(edit.scripts)} characters{signs} keeps its ids."
        case "other scripts":
            return "Any text of Latin letters, digits, punctuation and emoji keeps its ids."
    return "Unseen text may change, as the new tokens are in characters that other languages use."
