"""From tallies to the rows, the summary and the verdict of `compare`."""

from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
import regex

from tokwright.commands.compare import bootstrap
from tokwright.commands.compare.bootstrap import Draws, interval
from tokwright.commands.signature import signature
from tokwright.core.data import Row
from tokwright.core.errors import TokwrightError
from tokwright.core.ragged import Array
from tokwright.corpus import metrics
from tokwright.corpus.corpus import Corpus
from tokwright.corpus.metrics import gini, ratio
from tokwright.corpus.tally import BLOCKS, GroupTally, tally
from tokwright.corpus.units import Unit
from tokwright.corpus.workers import Workers
from tokwright.tokenizer.base import Tokenizer

_ENGLISH = regex.compile(r"(?i)(?:^|[-_. ])(?:en|eng|english)(?:$|[-_. ])")


@dataclass(frozen=True, eq=False)
class _Group:
    tally: GroupTally
    draws: Draws
    documents: int
    units: int | None
    probe: bool
    parallel: bool

    def tokens(self, t: int) -> int:
        return int(self.tally.tokenizers[t].counts.sum())

    def cost(self, tokens: int | None) -> float | None:
        return ratio(tokens, self.documents if self.parallel else self.units)

    def token_draws(self, t: int) -> Array | None:
        return self.draws.tokens[t] if self.draws.varies else None

    @property
    def cost_draws_per(self) -> Array:
        return self.draws.documents if self.parallel else self.draws.units


def compare(
    tokenizers: list[Tokenizer],
    corpus: Corpus,
    unit: Unit,
    workers: Workers,
    *,
    specials: str = "text",
    reference: str | None = None,
    seed: int = 0,
    per_document: bool = False,
) -> dict[str, Any]:
    if reference is not None and not corpus.parallel:
        raise TokwrightError("--reference needs --parallel: premiums compare the same content")
    if seed < 0:
        raise TokwrightError("--seed must not be negative")
    tallies = tally(tokenizers, corpus, unit, specials, workers, per_document)
    groups = _with_draws(tallies, corpus, unit, seed)
    main = [group for group in groups if not group.probe]
    base = _reference(main, reference) if corpus.parallel else None
    rows = [[_row(tokenizer, t, g, base) for g in groups] for t, tokenizer in enumerate(tokenizers)]
    cost_unit = "documents" if corpus.parallel else unit.name
    summary = [
        _summary(tokenizer, t, main, rows[t][: len(main)], cost_unit)
        for t, tokenizer in enumerate(tokenizers)
    ]
    ratios = _ratios(summary, main)
    result = {
        "signature": signature(
            tokenizers,
            **corpus.conventions(),
            specials=specials,
            unit=unit.name,
            unit_pattern=unit.pattern,
            reference=base and base.tally.group,
            renyi_alpha=metrics.RENYI_ALPHA,
            lossy_share=metrics.LOSSY_SHARE,
            seed=seed,
            resamples=bootstrap.RESAMPLES,
            blocks=BLOCKS,
            confidence=bootstrap.CONFIDENCE,
        ),
        "rows": [row for of_tokenizer in rows for row in of_tokenizer],
        "summary": summary,
        "ratios": ratios,
        "verdict": _verdict(summary, ratios, corpus.parallel and len(main) > 1),
        "notes": corpus.notes(),
    }
    if per_document:
        names = [tokenizer.name for tokenizer in tokenizers]
        result["documents"] = [
            {"group": group.group, "document": number + 1, "text": text}
            | {"tokens": dict(zip(names, tokens, strict=True))}
            for group in tallies
            for number, text, tokens in sorted(group.documents)
        ]
    return result


def _with_draws(tallies: list[GroupTally], corpus: Corpus, unit: Unit, seed: int) -> list[_Group]:
    """The groups, probes last."""
    paired = [t for t in tallies if corpus.parallel and t.group not in corpus.probes]
    draws = bootstrap.resample(paired, seed, corpus.documents(paired[0].group)) if paired else []
    others = [t for t in tallies if t not in paired]
    draws += [bootstrap.resample([t], seed)[0] for t in others]
    return [
        _Group(
            t,
            drawn,
            corpus.documents(t.group),
            t.text.usable_units(unit),
            probe=t.group in corpus.probes,
            parallel=i < len(paired),
        )
        for i, (t, drawn) in enumerate(zip(paired + others, draws, strict=True))
    ]


def _reference(groups: list[_Group], wanted: str | None) -> _Group:
    by_name = {group.tally.group: group for group in groups}
    if wanted is None:
        return by_name[next(filter(_ENGLISH.search, by_name), groups[0].tally.group)]
    if wanted not in by_name:
        raise TokwrightError(
            f"--reference {wanted} is not a group: choose from {', '.join(by_name)}"
        )
    return by_name[wanted]


def _row(tokenizer: Tokenizer, t: int, group: _Group, base: _Group | None) -> Row:
    text, counted = group.tally.text, group.tally.tokenizers[t]
    tokens, draws = group.tokens(t), group.token_draws(t)
    floor = counted.pretokens if tokenizer.pipeline.splitters else None
    words = counted.words if group.units else None
    base = base if group.parallel else None
    return {
        "tokenizer": tokenizer.name,
        "group": group.tally.group,
        "probe": group.probe,
        "documents": group.documents,
        "bytes": text.bytes,
        "chars": text.chars,
        "multibyte_chars": text.multibyte_chars,
        "units": text.units,
        "tokens": tokens,
        "fertility": ratio(tokens, group.units),
        "cost": (cost := group.cost(tokens)),
        **interval("cost", None if cost is None else draws, group.cost_draws_per),
        "premium": base and ratio(tokens, base.tokens(t)),
        **interval("premium", draws if base else None, base.draws.tokens[t] if base else 1.0),
        "ratio": ratio(tokens, group.tokens(0)),
        **interval("ratio", draws, group.draws.tokens[0]),
        "floor": floor,
        "floor_cost": group.cost(floor),
        "bytes_per_token": ratio(text.bytes, tokens),
        "chars_per_token": ratio(text.chars, tokens),
        "word_fertility": ratio(counted.word_tokens, words),
        "continued_share": ratio(counted.continued_words, words),
        **metrics.distribution(counted.counts, tokenizer.vocabulary.size),
        **metrics.token_shapes(tokenizer, counted),
        **metrics.losses(tokenizer, counted, text.chars),
    }


def _summary(tokenizer: Tokenizer, t: int, groups: list[_Group], rows: list[Row], unit: str) -> Row:
    costed = [row for row in rows if row["cost"] is not None]
    costs = np.array([row["cost"] for row in costed])
    worst = max(costed, key=lambda row: row["cost"], default={})
    return {
        "tokenizer": tokenizer.name,
        "vocab_size": tokenizer.vocabulary.size,
        "tokens": sum(row["tokens"] for row in rows),
        **interval("tokens", _total_draws(groups, t)),
        "cost_unit": unit,
        "mean_cost": float(costs.mean()) if costed else None,
        "worst_group": worst.get("group"),
        "worst_cost": worst.get("cost"),
        "worst_premium": worst.get("premium"),
        "spread": float(np.ptp(costs)) if costed else None,
        "gini": float(gini(costs)) if costs.any() else None,
        **interval("gini", _gini_draws(groups, t)),
        "left_out": [row["group"] for row in rows if row["cost"] is None],
        "lost_chars": sum(row["lost_chars"] for row in rows),
        "lossy_groups": [row["group"] for row in rows if row["lossy"]],
    }


def _total_draws(groups: list[_Group], t: int) -> Array | None:
    varies = any(group.draws.varies for group in groups)
    return np.sum([group.draws.tokens[t] for group in groups], axis=0) if varies else None


def _gini_draws(groups: list[_Group], t: int) -> Array | None:
    costed = [group for group in groups if group.cost(1) is not None]
    if not costed or not all(g.draws.varies and g.cost_draws_per.all() for g in costed):
        return None
    return gini(np.array([g.draws.tokens[t] / g.cost_draws_per for g in costed]).T)


def _ratios(summary: list[Row], groups: list[_Group]) -> list[Row]:
    """For each pair, the later tokenizer's total over the earlier's, and the gap in Gini."""
    totals = [_total_draws(groups, t) for t in range(len(summary))]
    ginis = [_gini_draws(groups, t) for t in range(len(summary))]
    pairs = []
    for a, b in combinations(range(len(summary)), 2):
        total_a, gini_a, gini_b = totals[a], ginis[a], ginis[b]
        pairs.append(
            {
                "tokenizer": summary[b]["tokenizer"],
                "against": summary[a]["tokenizer"],
                "ratio": ratio(summary[b]["tokens"], summary[a]["tokens"]),
                **interval("ratio", totals[b], 1.0 if total_a is None else total_a),
                **interval(
                    "gini_gap", None if gini_a is None or gini_b is None else gini_b - gini_a
                ),
            }
        )
    return pairs


def _verdict(summary: list[Row], ratios: list[Row], judge_fairness: bool) -> Row:
    """A tokenizer that loses text is not ranked: its counts are low for the wrong reason."""
    sound = [entry for entry in summary if not entry["lossy_groups"]]
    verdict: Row = {"excluded": [entry["tokenizer"] for entry in summary if entry not in sound]}
    titles = (("cheapest", "tokens", "ratio", 1), ("fairest", "gini", "gini_gap", 0))
    for title, key, gap, no_gap in titles:
        ranked = sorted((x for x in sound if x[key] is not None), key=lambda x: x[key])
        names = [x["tokenizer"] for x in ranked if title == "cheapest" or judge_fairness]
        pair = next((r for r in ratios if {r["tokenizer"], r["against"]} == {*names[:2]}), {})
        low, high = pair.get(f"{gap}_low"), pair.get(f"{gap}_high")
        verdict[title] = names[0] if names else None
        verdict[f"{title}_runner_up"] = names[1] if names[1:] else None
        verdict[f"{title}_is_clear"] = (
            None if low is None or high is None else not low <= no_gap <= high
        )
    return verdict
