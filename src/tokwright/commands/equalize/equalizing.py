"""Making an existing BPE fair, and measuring the saved result against the original."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np

from tokwright.build import folder
from tokwright.build.costs import check_labels, judged, needed_units, units_of
from tokwright.build.draft import Draft
from tokwright.build.leaves import Leaves
from tokwright.build.renumber import renumber, stored_ids
from tokwright.commands.equalize import balance, exact, marks
from tokwright.commands.equalize.balance import TOLERANCE, Goal
from tokwright.commands.signature import signature
from tokwright.core.data import Json, Row
from tokwright.core.errors import TokwrightError
from tokwright.core.ragged import Array
from tokwright.corpus.corpus import Corpus
from tokwright.corpus.metrics import ratio
from tokwright.corpus.pretokens import count_pretokens
from tokwright.corpus.tally import GroupTally, tally
from tokwright.corpus.units import Unit
from tokwright.corpus.workers import Workers
from tokwright.tokenizer.base import Tokenizer
from tokwright.tokenizer.engines.huggingface import HuggingFaceEngine
from tokwright.tokenizer.formats.export import to_document
from tokwright.tokenizer.model.pipeline import Pipeline

# A corpus that reaches fewer of the tokens than this can't show what the others are for,
WELL_COVERED = 0.9
# so by default only this share of the vocabulary is traded away, and as much again for `--exact`.
DEFAULT_SHARE = 0.12
# Each deletion from a pre-token splits all of it anew.
MAX_PRETOKEN_BYTES = 64 << 10
_NEAR_FLOOR = 1.05
_NOTABLE_RISE = 0.02


@dataclass(frozen=True)
class Request:
    max_vocab: int | None = None
    max_delete: int | None = None
    keep: Sequence[str] = ()
    exact: bool = False
    keep_marks: bool = False
    specials: str = "text"


def equalize(
    tokenizer: Tokenizer,
    corpus: Corpus,
    held_out: Corpus | None,
    output: Path,
    request: Request,
    unit: Unit,
    workers: Workers,
) -> dict[str, Any]:
    _check(tokenizer, request)
    paths = folder.config_paths(tokenizer)
    configs = folder.read_configs(paths)
    if withheld := request.keep_marks and folder.forces_old_split(configs):
        del configs["config.json"]
    names = [folder.TOKENIZER, folder.CHANGES, *dict.fromkeys([folder.CONFIG, *configs])]
    folder.check(output, names, [tokenizer.path, *paths.values(), *corpus.files])
    texts = {"corpus": corpus, "held_out": held_out, "sample": Corpus()}

    def measure(subject: Tokenizer) -> dict[str, dict[str, GroupTally]]:
        return {
            split: {t.group: t for t in tally([subject], text, unit, request.specials, workers)}
            for split, text in texts.items()
            if text is not None
        }

    before = measure(tokenizer)
    if held_out is not None:
        check_labels("--held-out", held_out.groups, judged(corpus))
    goal = _goal(tokenizer, corpus, before["corpus"], request, unit)
    document, changes, notes = _edit(tokenizer, configs, corpus, goal, request, workers)
    files = folder.updated(configs, document, changes)
    saved = folder.save(
        output, files | {folder.CHANGES: changes, folder.TOKENIZER: document}, str(output)
    )
    after = measure(saved)
    rows = {
        split: [
            _row(split, text, unit, before[split][group], after[split][group], saved)
            | {"kept": split != "sample" and group in request.keep}
            for group in (text.groups if split == "sample" else judged(corpus))
        ]
        for split, text in texts.items()
        if text is not None
    }
    sample = rows.pop("sample")
    notes += _remarks(rows["corpus"], sample, saved, request)
    if withheld:
        notes.append(
            "config.json is left out: beside it, AutoTokenizer restores Qwen2's old split. "
            "From a model's folder, load this tokenizer with PreTrainedTokenizerFast."
        )
    if held_out is None:
        notes.append("The figures are in-sample: pass --held-out to see the gain on unseen text.")
    return {
        "signature": signature(
            [tokenizer, saved],
            **corpus.conventions(),
            **vars(request),
            unit=unit.name,
            unit_pattern=unit.pattern,
        ),
        "rows": [row for of_split in rows.values() for row in of_split],
        "summary": [_summary(split, of_split) for split, of_split in rows.items()],
        "sample": sample,
        "cost_unit": "documents" if corpus.parallel else unit.name,
        "vocabulary": {key: len(x) if isinstance(x, list) else x for key, x in changes.items()},
        "files": [str(output / name) for name in names],
        "notes": corpus.notes() + notes,
    }


def _check(tokenizer: Tokenizer, request: Request) -> None:
    if (kind := tokenizer.engine.model["type"]) != "BPE":
        raise TokwrightError(f"{tokenizer.name} is a {kind} model: equalize edits only BPE merges")
    if request.max_vocab is not None and request.max_vocab < 1:
        raise TokwrightError("--max-vocab must be at least 1")
    if request.max_delete is not None and request.max_delete < 0:
        raise TokwrightError("--max-delete must not be negative")


def _goal(
    tokenizer: Tokenizer,
    corpus: Corpus,
    before: dict[str, GroupTally],
    request: Request,
    unit: Unit,
) -> Goal:
    groups = judged(corpus)
    for label in set(request.keep).difference(groups):
        raise TokwrightError(f"--keep {label} is not a group: choose from {', '.join(groups)}")
    return Goal(
        request.max_vocab or tokenizer.vocabulary.size,
        np.array([needed_units(corpus, group, before[group].text, unit) for group in groups]),
        np.array([group in request.keep for group in groups]),
        np.array([before[group].tokenizers[0].counts.sum() for group in groups]),
    )


def _edit(
    tokenizer: Tokenizer,
    configs: folder.Files,
    corpus: Corpus,
    goal: Goal,
    request: Request,
    workers: Workers,
) -> tuple[Json, Json, list[str]]:
    """The new tokenizer.json, its changes, and what stood in the way."""
    document, notes = to_document(tokenizer), []
    document["added_tokens"] = document.get("added_tokens") or []
    if request.keep_marks and marks.cuts_at_marks(Pipeline.of(document)):
        document = marks.with_marks_kept(document)
    elif request.keep_marks:
        notes.append("The split already keeps marks with their letters, so it is unchanged.")
    old = document["model"]["vocab"] | {text: i for i, text in tokenizer.vocabulary.added.items()}
    stored = stored_ids([document.get("post_processor"), *configs.values()])
    fixed = [token for token, token_id in old.items() if token_id in stored]
    draft = _draft(tokenizer, document, fixed, corpus, request.specials, workers)
    alive, obstacles = _trade(draft, goal, request, judged(corpus))
    return *renumber(document, old, draft, alive), notes + obstacles


def _trade(
    draft: Draft, goal: Goal, request: Request, groups: list[str]
) -> tuple[Array, list[str]]:
    """Which of the draft's tokens make the new vocabulary, and what stood in the way."""
    leaves, limit, notes = Leaves(draft, goal.units), request.max_delete, []
    if guarded := limit is None and (reach := leaves.reach()) < WELL_COVERED:
        limit = int(DEFAULT_SHARE * draft.size) * (2 if request.exact else 1)
    balance.shrink(leaves, goal)
    if draft.size > goal.size:
        held = ", and what --keep needs" if goal.kept.any() else ""
        notes.append(
            f"The vocabulary can't shrink below {draft.size:,} tokens: special, byte and "
            f"character tokens stay{held}."
        )
    reserve = limit // 2 if limit and request.exact else 0
    leaves.allowance = np.inf if limit is None else limit - reserve
    # A pair that a small corpus shows once is no better bet than a token that it never shows.
    least_gain = 2 if guarded else 1
    spent = balance.level(leaves, goal, least_gain)
    if reserve:
        # The cheap groups are to be raised anyway, so their tokens may as well lower the level.
        leaves.allowance += reserve
        spent = balance.level(leaves, goal, least_gain, used_only=True)
    if leaves.allowance <= 0:
        why = f", as the corpus reaches only {reach:.0%} of the vocabulary" if guarded else ""
        notes.append(f"Trading stopped at {limit:,} deleted tokens{why}: see --max-delete.")
    if draft.size < goal.size:
        notes.append(f"The corpus has nothing more to merge beyond {draft.size:,} tokens.")
    elif spent and guarded:
        names = ", ".join(groups[group] for group in spent)
        notes.append(f"No pair is left that occurs twice in {names}: more text may give more gain.")
    if not request.exact:
        return draft.alive(), notes
    size = draft.size
    alive, reason = exact.close_spread(leaves, goal)
    if (fewer := size - int(alive.sum())) > 0:
        notes.append(f"--exact raised the cheaper groups by deleting {fewer:,} more tokens.")
    return alive, notes + [f"--exact could not close the spread further: {reason}."] * bool(reason)


def _draft(
    tokenizer: Tokenizer,
    document: Json,
    fixed: list[str],
    corpus: Corpus,
    specials: str,
    workers: Workers,
) -> Draft:
    engine = tokenizer.engine
    if not isinstance(engine, HuggingFaceEngine) or engine.pipeline != Pipeline.of(document):
        tokenizer = Tokenizer(tokenizer.name, HuggingFaceEngine(document), "", "")
    cut = tokenizer.cut(specials)
    counts = count_pretokens(corpus, tokenizer.pretokenizer, cut, specials, workers)
    groups = {group: counts.groups[group] for group in judged(corpus)}
    for name, group in groups.items():
        if counts.texts.lengths[group.rows].max(initial=0) > MAX_PRETOKEN_BYTES:
            raise TokwrightError(
                f"{name} has a pre-token longer than the limit of {MAX_PRETOKEN_BYTES >> 10} KiB"
            )
    # Where nothing splits the text, we see its words but not what lies between them.
    return Draft(document, counts.texts, list(groups.values()), fixed, within_words=True)


def _row(
    split: str, text: Corpus, unit: Unit, before: GroupTally, after: GroupTally, saved: Tokenizer
) -> Row:
    units = units_of(text, before.group, before.text, unit)
    old, new = (int(counted.tokenizers[0].counts.sum()) for counted in (before, after))
    floor = after.tokenizers[0].pretokens if saved.engine.pipeline.splitters else None
    return {
        "split": split,
        "group": before.group,
        "units": units,
        "tokens_before": old,
        "tokens": new,
        "change": ratio(new - old, old),
        "cost_before": ratio(old, units),
        "cost": ratio(new, units),
        "floor_cost": ratio(floor, units),
    }


def _summary(split: str, rows: list[Row]) -> Row:
    summary: Row = {"split": split}
    for end in ("_before", ""):
        costs = {r["group"]: Fraction(r["tokens" + end], r["units"]) for r in rows if r["units"]}
        worst = max(costs, key=costs.__getitem__, default=None)
        spread = max(costs.values(), default=0) - min(costs.values(), default=0)
        summary |= {
            "worst_group" + end: worst,
            "worst_cost" + end: worst and float(costs[worst]),
            "spread" + end: float(spread),
        }
    score = float(1000 / spread) if spread else None
    return summary | {"spread_fraction": str(spread), "score": score}


def _remarks(
    rows: list[Row], sample: list[Row], saved: Tokenizer, request: Request
) -> Iterator[str]:
    lowest = min(row["cost"] for row in rows)
    blocked = [
        row["group"]
        for row in rows
        if not row["kept"]
        and row["cost"] <= _NEAR_FLOOR * (row["floor_cost"] or 0)
        and (row["cost"] > lowest or len(rows) == 1)
    ]
    if blocked:
        advice = "."
        if marks.cuts_at_marks(saved.engine.pipeline):
            advice = ". The split cuts words at combining marks: try --keep-marks."
        yield f"At or near the floor, where merges can't help: {', '.join(blocked)}{advice}"
    if request.keep_marks and marks.cuts_at_marks(saved.engine.pipeline):
        yield "--keep-marks could not change this split: it doesn't name letters as \\p{L}."
    for row in rows:
        if (
            row["kept"]
            and abs(row["tokens"] - row["tokens_before"]) * TOLERANCE > row["tokens_before"]
        ):
            yield f"--keep could not hold {row['group']}: the new split alone changes its count."
    paying = sorted(
        (r for r in sample if (r["change"] or 0) > _NOTABLE_RISE), key=lambda r: -r["change"]
    )
    if paying:
        listed = ", ".join(f"{row['group']} {row['change']:+.1%}" for row in paying)
        yield f"Dearer on the built-in sample: {listed}. To protect one, add and --keep it."
