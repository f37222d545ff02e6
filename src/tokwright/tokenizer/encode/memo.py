"""Count once, a second time: distinct chunks still share most of their pre-tokens."""

import threading
import weakref

import numpy as np

from tokwright.core.interner import Interner
from tokwright.core.jit import kernel
from tokwright.core.ragged import Array, Ragged, grown
from tokwright.tokenizer.encode.model_kernel import ModelKernel, Segmented
from tokwright.tokenizer.encode.spans import Spans

# Past either size it starts anew, which bounds memory and keeps it near the processor.
_MOST_PRETOKENS, _MOST_IDS = 250_000, 2_000_000
# Copying the first few ids, whether or not they are all wanted, saves a branch.
_STRIDE = 4

_of_thread = threading.local()


class _Memo:
    def __init__(self, model: ModelKernel) -> None:
        self.model = weakref.ref(model)
        self.numbers = Interner()
        self.ids = np.zeros(_STRIDE, np.int32)
        self.ends = np.zeros(1, np.int32)
        self.safe_lengths = np.zeros(0, np.float32)

    def is_full(self) -> bool:
        count = len(self.numbers)
        return count > _MOST_PRETOKENS or self.ends[count] > _MOST_IDS

    def append(self, first: int, segmented: Segmented) -> None:
        ids, used = segmented.ids, int(self.ends[first])
        self.ids = grown(self.ids, used, len(ids.values) + _STRIDE)
        self.ids[used : used + len(ids.values)] = ids.values
        self.ends = grown(self.ends, first + 1, len(ids))
        self.ends[first : first + len(ids) + 1] = ids.offsets + used
        if segmented.safe_length is not None:
            self.safe_lengths = grown(self.safe_lengths, first, len(ids) + 1)
            self.safe_lengths[first : first + len(ids)] = segmented.safe_length


def segment_spans(model: ModelKernel, spans: Spans) -> Segmented:
    """The ids of each chunk. Each thread remembers the pre-tokens of the model that it ran last."""
    # It is taken away meanwhile, so that a call which fails halfway leaves none behind.
    memo = vars(_of_thread).pop("memo", None)
    if memo is None or memo.model() is not model or memo.is_full():
        memo = _Memo(model)
    spans, known = model.divide(spans), len(memo.numbers)
    numbers = memo.numbers.add(spans.data, spans.starts, spans.stops)
    memo.append(known, model.segment(memo.numbers.texts.rows(known, len(memo.numbers))))
    room = len(spans.data) + len(numbers) + _STRIDE
    *ids, safe = _gather(numbers, spans.offsets, memo.ids, memo.ends, memo.safe_lengths, room)
    if not memo.is_full():
        _of_thread.memo = memo
    return Segmented(Ragged(*ids), safe if len(memo.safe_lengths) else None)


@kernel
def _gather(
    numbers: Array, offsets: Array, ids: Array, ends: Array, safe_lengths: Array, room: int
) -> tuple[Array, Array, Array]:
    out, new_offsets, count = np.empty(room, np.int32), np.zeros_like(offsets), 0
    safe = np.full(len(offsets) - 1 if len(safe_lengths) else 0, np.inf, np.float32)
    for row in range(len(offsets) - 1):
        for span in range(np.uint64(offsets[row]), np.uint64(offsets[row + 1])):
            number = np.int64(numbers[span])
            if number < 0:
                out[count] = ~number
                count += 1
                continue
            first, stop = np.int64(ends[np.uint64(number)]), np.int64(ends[np.uint64(number + 1)])
            for i in range(_STRIDE):
                out[np.uint64(count + i)] = ids[np.uint64(first + i)]
            for i in range(_STRIDE, stop - first):
                out[np.uint64(count + i)] = ids[np.uint64(first + i)]
            count += int(stop - first)
            if len(safe_lengths):
                safe[row] = min(safe[row], safe_lengths[np.uint32(number)])
        new_offsets[row + 1] = count
    return out[:count], new_offsets, safe
