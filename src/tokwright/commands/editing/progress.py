"""One progress bar for a run that goes over its text several times."""

from dataclasses import dataclass

from tokwright.corpus.workers import Progress

_STEPS_IN_A_PASS = 1000


def in_passes(progress: Progress | None, passes: int) -> Progress | None:
    """A callback for about this many passes, which gives each an equal share of the whole.

    A pass over text of unknown size, such as standard input, does not move the bar.
    """
    return _Passes(progress, passes) if progress else None


@dataclass
class _Passes:
    report: Progress
    expected: int
    finished: int = 0
    last: tuple[int, int | None] | None = None

    def __call__(self, done: int, total: int | None) -> None:
        if self.last and (done < self.last[0] or total != self.last[1]):
            self.finished += 1
        self.last = done, total
        within = _STEPS_IN_A_PASS * min(done, total) // total if total else 0
        whole = self.expected * _STEPS_IN_A_PASS
        self.report(min(self.finished * _STEPS_IN_A_PASS + within, whole), whole)
