"""The training text, which may be judged on its aligned part and still be learned from whole."""

import copy
from collections.abc import Iterator
from functools import cached_property
from typing import Any, Self

from tokwright.corpus.corpus import Corpus
from tokwright.corpus.stream import Run, Stream


class _KeptStream(Stream):
    """Holds the text of sources that may be readable only once."""

    def runs(self) -> Iterator[Run | None]:
        return iter(self._runs)

    @cached_property
    def _runs(self) -> list[Run | None]:
        return list(super().runs())


class TrainingCorpus(Corpus):
    def __init__(self, corpus: Any, **options: Any) -> None:
        super().__init__(corpus, **options)
        if self.parallel and self.total_bytes is None:
            self._stream = _KeptStream(self._stream.sources, self.reading)

    def unaligned(self) -> Self:
        """The same text with the documents that some group lacks, to be read anew."""
        whole = copy.copy(self)
        whole.parallel, whole.alignment = False, None
        return whole
