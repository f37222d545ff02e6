"""The verdict in sentences, for `compare` and for `report`."""

from collections.abc import Iterator

from tokwright.commands.compare.verdict import is_flawed
from tokwright.core.data import Row
from tokwright.render.view import by, counted, listing, number, percent

PER_UNIT = {
    "documents": "document",
    "words": "word",
    "whitespace": "whitespace word",
    "icu": "ICU word",
    "chars": "character",
    "bytes": "byte",
    "pattern": "pattern match",
}


def verdict(data: Row) -> tuple[list[str], list[str]]:
    """The grounds, then the advice and any remark on it. The advice holds if read alone."""
    return _Case(data).sentences()


class _Case:
    def __init__(self, data: Row) -> None:
        self.data, self.decided, self.signature = data, data["verdict"], data["signature"]
        self.summary = {entry["tokenizer"]: entry for entry in data["summary"]}
        self.rows = by("tokenizer", (row for row in data["rows"] if not row["probe"]))
        self.best, self.second = self.decided["cheapest"], self.decided["cheapest_runner_up"]

    def sentences(self) -> tuple[list[str], list[str]]:
        grounds = list(map(self._not_ranked, self.decided["exclusions"]))
        if self.best is None:
            choice = "".join(self._for_the_other_groups())
            return grounds, [f"Verdict: no winner, as each loses some of this text.{choice}"]
        if self.second:
            grounds += [self._cheapest(), *self._fairest()]
        headline = "".join([f"Verdict: {self._choice()}.", *self._conditions()])
        return grounds, [headline, *self._remarks()]

    def _not_ranked(self, exclusion: Row) -> str:
        name = exclusion["tokenizer"]
        line = f"Not ranked: {name} {self._flaws(name)}."
        cheaper, kept = exclusion["cheaper_groups"], exclusion["kept_groups"]
        if not cheaper:
            return line
        rival = f"cheaper than {self.best}" if self.best else "the cheapest"
        if kept == 1:
            return f"{line} It is {rival} in the only other group."
        if cheaper == kept:
            return f"{line} It is {rival} in each of the other {kept:,} groups."
        return f"{line} It is {rival} in {cheaper:,} of the other {kept:,} groups."

    def _flaws(self, name: str) -> str:
        """What the tokenizer does to the text that makes its counts too low."""
        rows, found = self.rows[name], []
        if lossy := [row["group"] for row in rows if row["lossy"]]:
            found.append(f"loses over 1% of {listing(lossy, 4)}")
        if flattened := [row["group"] for row in rows if row["altered"] == "flattened"]:
            found.append(f"destroys the line breaks or indentation of {listing(flattened, 4)}")
        if rewritten := [row for row in rows if row["altered"] == "rewritten"]:
            found.append(_changes("rewrites", "normalized", rewritten))
        return ", and ".join(found)

    def _choice(self) -> str:
        best, second, decided = self.best, self.second, self.decided
        flaws, tokens = self._flaws(best), self.summary[best]["tokens"]
        if len(self.summary) == 1:
            return f"{best} needs {counted(tokens, 'token')}" + (f", but {flaws}" if flaws else "")
        if not second and not flaws:
            return f"choose {best}, the only one that keeps the text"
        if second and (
            tokens == self.summary[second]["tokens"] or decided["cheapest_is_clear"] is False
        ):
            choice = f"this text does not separate {best} from {second} on cost"
            if decided["fairest"] in (best, second) and self._helps_the_worst_off():
                choice += f", so choose the fairer, {decided['fairest']}"
        elif second and decided["cheapest_is_clear"] is None:
            choice = f"choose {best} for this very text; one document says little of others"
        elif decided["fairest"] != best and self._helps_the_worst_off():
            extra = percent(self.summary[decided["fairest"]]["tokens"] / tokens - 1)
            fairest = decided["fairest"]
            choice = f"choose {best} for cost, or {fairest} for fairness at {extra} more tokens"
        else:
            choice = f"choose {best}"
        if flaws:
            return f"none keeps this text, and {best} {flaws}. If you accept that, {choice}"
        return choice

    def _helps_the_worst_off(self) -> bool:
        """An even cost is no gain if it is evenly high."""
        fairest = self.decided["fairest"]
        if not fairest or not self.decided["fairest_is_clear"]:
            return False
        other = self.second if fairest == self.best else self.best
        return self.summary[fairest]["worst_cost"] < self.summary[other]["worst_cost"]

    def _conditions(self) -> Iterator[str]:
        """What would change the choice."""
        yield from self._for_the_other_groups()
        if changes := self._light_changes(self.best):
            exact = [
                name
                for name, rows in self.rows.items()
                if not any(map(is_flawed, rows)) and not self._light_changes(name)
            ]
            if exact:
                name = min(exact, key=lambda name: self.summary[name]["tokens"])
                yield f" If text must come back exactly, choose {name}: {self.best} {changes}."
            elif not self._flaws(self.best):
                yield f" It {changes}."
        share = self.signature["lossy_share"]
        if any(
            entry["special_excess"] > share * entry["tokens"] for entry in self.summary.values()
        ):
            yield (
                " But if the text is already templated, these counts are too high:"
                " run again with --specials parse."
            )

    def _for_the_other_groups(self) -> Iterator[str]:
        fit = [x["tokenizer"] for x in self.decided["exclusions"] if x["best_elsewhere"]]
        for name in fit[:1]:
            flawed = [row["group"] for row in self.rows[name] if is_flawed(row)]
            yield f" If you can do without {listing(flawed, 4)}, choose {name}."

    def _light_changes(self, name: str) -> str:
        """Changes that leave words and layout whole, such as a space before each comma."""
        share, found = self.signature["lossy_share"], []
        for verb, cause in (("normalizes", "normalized"), ("respaces", "spacing")):
            rows = [row for row in self.rows[name] if row[f"{cause}_chars"] > share * row["chars"]]
            if rows := [row for row in rows if not is_flawed(row)]:
                found.append(_changes(verb, cause, rows))
        return ", and ".join(found)

    def _cheapest(self) -> str:
        best, second = self.best, self.second
        tokens, more = self.summary[best]["tokens"], self.summary[second]["tokens"]
        if tokens == more:
            return f"Cheapest: {best} and {second} tie, at {number(tokens)} tokens."
        line = f"Cheapest: {best}, with {percent(1 - tokens / more)} fewer tokens than {second}"
        ratios = self.data["ratios"]
        pair = next(r for r in ratios if {r["tokenizer"], r["against"]} == {best, second})
        if pair["ratio_low"]:
            ends = (pair["ratio_low"], pair["ratio_high"])
            low, high = sorted(1 - (end if pair["tokenizer"] == best else 1 / end) for end in ends)
            line += f" (95% interval {percent(low)} to {percent(high)})"
        else:
            line += " (too few documents for an interval)"
        pairs = list(zip(self.rows[best], self.rows[second], strict=True))
        if len(pairs) == 1:
            return f"{line}."
        wins = sum(ours["tokens"] < theirs["tokens"] for ours, theirs in pairs)
        if wins == len(pairs):
            return f"{line}, and fewer in each of the {wins:,} groups."
        line += f", and fewer in {wins:,} of {len(pairs):,} groups."
        losses = [ours["group"] for ours, theirs in pairs if ours["tokens"] > theirs["tokens"]]
        return f"{line} {second} is cheaper in {listing(losses, 4)}." if losses else line

    def _fairest(self) -> Iterator[str]:
        fairest, second = self.decided["fairest"], self.decided["fairest_runner_up"]
        if not fairest or not second:
            return
        entry, doubt = self.summary[fairest], ""
        if entry["gini"] == self.summary[second]["gini"]:
            doubt = f", level with {second}"
        elif self.decided["fairest_is_clear"] is False:
            doubt = f", but within noise of {second}"
        elif entry["worst_cost"] > self.summary[self.best]["worst_cost"]:
            doubt = f", but its costliest group costs more than any does with {self.best}"
        yield (
            f"Fairest: {fairest}, with Gini {number(entry['gini'], 3)} at "
            f"{number(entry['mean_cost'], 1)} tokens per {PER_UNIT[entry['cost_unit']]}{doubt}."
        )

    def _remarks(self) -> Iterator[str]:
        entry, reference = self.summary[self.best], self.signature["reference"]
        if entry["worst_premium"] and self.decided["fairest"] and entry["worst_group"] != reference:
            premium = f"{number(entry['worst_premium'], 2, '×')} {reference}"
            yield f"The costliest group of {self.best} is {entry['worst_group']}, at {premium}."
        elif not self.signature["parallel"] and len(self.rows[self.best]) > 1:
            yield "Judging fairness needs --parallel text."
        shared, total = self.decided["shared_documents"], self.decided["total_documents"]
        if shared != total:
            yield f"This rests on the {shared:,} of {total:,} documents that every group has."


def _changes(verb: str, cause: str, rows: list[Row]) -> str:
    """As in "rewrites 6.1% of de and over 1% of fr". The table of losses has examples."""
    worst, *others = sorted(rows, key=lambda row: -row[f"{cause}_chars"] / row["chars"])
    share = min(worst[f"{cause}_chars"] / worst["chars"], 1)
    text = f"{verb} {percent(share)} of {worst['group']}"
    if others:
        text += f" and over 1% of {listing([row['group'] for row in others], 3)}"
    return text
