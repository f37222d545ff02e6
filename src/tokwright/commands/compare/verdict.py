"""Each tokenizer over all the groups, each pair of tokenizers, and which is best."""

from itertools import combinations

import numpy as np

from tokwright.commands.compare.bootstrap import interval
from tokwright.commands.compare.rows import Group
from tokwright.core.data import Row
from tokwright.core.ragged import Array
from tokwright.corpus.metrics import gini, ratio
from tokwright.tokenizer.base import Tokenizer


def summary_row(
    tokenizer: Tokenizer, t: int, groups: list[Group], rows: list[Row], unit: str
) -> Row:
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


def _total_draws(groups: list[Group], t: int) -> Array | None:
    varies = any(group.draws.varies for group in groups)
    return np.sum([group.draws.tokens[t] for group in groups], axis=0) if varies else None


def _gini_draws(groups: list[Group], t: int) -> Array | None:
    costed = [group for group in groups if group.cost(1) is not None]
    if not costed or not all(g.draws.varies and g.cost_draws_per.all() for g in costed):
        return None
    return gini(np.array([g.draws.tokens[t] / g.cost_draws_per for g in costed]).T)


def pair_ratios(summary: list[Row], groups: list[Group]) -> list[Row]:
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


def verdict(summary: list[Row], ratios: list[Row], judge_fairness: bool) -> Row:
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
