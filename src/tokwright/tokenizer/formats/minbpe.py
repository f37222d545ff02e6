"""minbpe's `.model` file: a split pattern, special tokens, and merges as pairs of ids."""

from tokwright.core.errors import TokwrightError, blame
from tokwright.core.files import MAX_FILE_BYTES, split_lines
from tokwright.tokenizer.model.alphabet import ALPHABET
from tokwright.tokenizer.model.definition import Definition
from tokwright.tokenizer.model.models import ListedBPE, Merge
from tokwright.tokenizer.model.pipeline import BYTE_LEVEL, AddedToken, Pipeline, matching_step

HEADER = b"minbpe v1"


def read(data: bytes) -> Definition:
    lines = split_lines(data.decode())
    if len(lines) < 3 or not lines[2].strip().isdecimal():
        raise TokwrightError("line 3 is not the number of its special tokens")
    pattern, first_merge = lines[1].strip(), 3 + int(lines[2])
    vocab, merges = _merged(lines, first_merge)
    specials, taken = [], set(vocab.values())
    for number, line in enumerate(lines[3:first_merge], 4):
        text, _, stated = line.strip().rpartition(" ")
        if not (text and stated.isdecimal()) or text in vocab or int(stated) in taken:
            raise TokwrightError(f"line {number} is not a new special token and a free id")
        specials.append(AddedToken(id=int(stated), content=text, special=True))
        # `tokenizers` keeps an added token's id after a gap only if the model holds it too.
        vocab[text] = int(stated)
        taken.add(int(stated))
    with blame("its split pattern"):
        splits = (matching_step(pattern), BYTE_LEVEL) if pattern else (BYTE_LEVEL,)
    pipeline = Pipeline((), splits, tuple(specials), BYTE_LEVEL)
    return Definition(pipeline, ListedBPE(vocab=vocab, listed=merges))


def _merged(lines: list[str], first: int) -> tuple[dict[str, int], list[Merge]]:
    """The bytes have the first ids, and each merge makes the next."""
    spellings, merges, size = list(ALPHABET), [], 0
    for number, line in enumerate(lines[first:], first + 1):
        if not (parts := line.split()):
            continue
        if len(parts) != 2 or not all(x.isdecimal() and int(x) < len(spellings) for x in parts):
            raise TokwrightError(f"line {number} is not a pair of earlier ids")
        left, right = (spellings[int(part)] for part in parts)
        if (size := size + len(left) + len(right)) > MAX_FILE_BYTES >> 2:
            raise TokwrightError(f"its tokens are over the limit of {MAX_FILE_BYTES >> 22} MiB")
        spellings.append(left + right)
        merges.append((left, right))
    vocab = {spelling: token_id for token_id, spelling in enumerate(spellings)}
    if len(vocab) < len(spellings):
        raise TokwrightError("two of its merges make the same bytes, and we need one id for each")
    return vocab, merges
