"""Each tokenizer over all the groups, each pair of tokenizers, and which is best."""

from collections import Counter
from itertools import combinations

import numpy as np

from tokwright.commands.compare.bootstrap import interval
from tokwright.commands.compare.rows import Group
from tokwright.commands.special_strings import excess_tokens
from tokwright.core.data import Row
from tokwright.core.ragged import Array
from tokwright.corpus.metrics import gini, ratio
from tokwright.tokenizer.base import Tokenizer


def summary_row(
    tokenizer: Tokenizer,
    t: int,
    groups: list[Group],
    rows: list[Row],
    unit: str,
    totals: Array | None,
) -> Row:
    costed = [row for row in rows if row["cost"] is not None]
    costs = np.array([row["cost"] for row in costed])
    worst = max(costed, key=lambda row: row["cost"], default={})
    return {
        "tokenizer": tokenizer.name,
        "vocab_size": tokenizer.vocabulary.size,
        "tokens": sum(row["tokens"] for row in rows),
        **interval("tokens", None if totals is None else totals[t]),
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
        "special_strings": sum(row["special_strings"] for row in rows),
        "special_excess": excess_tokens(tokenizer, special_strings(groups, t)),
    }


def special_strings(groups: list[Group], t: int) -> Counter[str]:
    return sum((group.tally.tokenizers[t].special_strings for group in groups), Counter[str]())


def _gini_draws(groups: list[Group], t: int) -> Array | None:
    costed = [group for group in groups if group.cost(1) is not None]
    if not costed or not all(g.draws.varies and g.cost_draws_per.all() for g in costed):
        return None
    return gini(np.array([g.draws.tokens[t] / g.cost_draws_per for g in costed]).T)


def pair_ratios(summary: list[Row], groups: list[Group], totals: Array | None) -> list[Row]:
    """For each pair, the later tokenizer's total over the earlier's, and the gap in Gini."""
    ginis = [_gini_draws(groups, t) for t in range(len(summary))]
    pairs = []
    for a, b in combinations(range(len(summary)), 2):
        gini_a, gini_b = ginis[a], ginis[b]
        top, bottom = (None, 1.0) if totals is None else (totals[b], totals[a])
        pairs.append(
            {
                "tokenizer": summary[b]["tokenizer"],
                "against": summary[a]["tokenizer"],
                "ratio": ratio(summary[b]["tokens"], summary[a]["tokens"]),
                **interval("ratio", top, bottom),
                **interval(
                    "gini_gap", None if gini_a is None or gini_b is None else gini_b - gini_a
                ),
            }
        )
    return pairs


def is_flawed(row: Row) -> bool:
    """Whether the count is low for the wrong reason: the tokenizer loses or alters the text."""
    return bool(row["lossy"] or row["altered"])


def verdict(
    summary: list[Row], rows: list[list[Row]], ratios: list[Row], judge_fairness: bool
) -> Row:
    """A tokenizer that loses text is never ranked, and one that alters it only if all others do.

    `rows` has each tokenizer's rows, without the probes.
    """
    intact = [
        entry for entry, own in zip(summary, rows, strict=True) if not any(map(is_flawed, own))
    ]
    sound = intact or [entry for entry in summary if not entry["lossy_groups"]]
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
    by_name = {own[0]["tokenizer"]: own for own in rows}
    exclusions = [_exclusion(name, by_name, verdict["cheapest"]) for name in verdict["excluded"]]
    return verdict | {"exclusions": exclusions}


def _exclusion(name: str, rows: dict[str, list[Row]], winner: str | None) -> Row:
    """How a tokenizer that is not ranked does on the groups whose text it keeps."""
    own = rows[name]
    kept = [g for g, row in enumerate(own) if not is_flawed(row)]
    others = [theirs for other, theirs in rows.items() if other != name]
    cheaper = 0
    for g in kept:
        rivals = [rows[winner][g]] if winner else [x[g] for x in others if not is_flawed(x[g])]
        cheaper += bool(others) and all(own[g]["tokens"] < rival["tokens"] for rival in rivals)
    is_best = all(
        sum(own[g]["tokens"] - theirs[g]["tokens"] for g in kept) < 0
        for theirs in others
        if not any(is_flawed(theirs[g]) for g in kept)
    )
    return {
        "tokenizer": name,
        "kept_groups": len(kept),
        "cheaper_groups": cheaper,
        "best_elsewhere": is_best and 2 * cheaper > len(own),
    }
