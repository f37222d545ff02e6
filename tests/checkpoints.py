"""Small model folders for the tests of `--weights`."""

import json

from documents import added_token, document_with

import tokwright
from tokwright.build.change import Added, Change, Moved, Removed
from tokwright.build.output import OutputFolder
from tokwright.build.weights.model import open_model, with_weights

TOKENS = 40
# Ids 10 and 11 go, the last two tokens take their places, and the vocabulary ends at 38.
SHRINK = Change(
    TOKENS, 38, (Removed("k", 10), Removed("l", 11)), (Moved("x", 38, 10), Moved("y", 39, 11))
)
SHRUNK_FROM = [*range(10), 38, 39, *range(12, 38)]
GROW = Change(TOKENS, 42, added=(Added("ef", 40, (4, 5)), Added("ghg", 41, (6, 7, 6))))


def write_tokenizer(folder, size=TOKENS, added=()):
    model = {"type": "BPE", "vocab": {chr(97 + i): i for i in range(size)}, "merges": []}
    tokens = [added_token(size + i, content) for i, content in enumerate(added)]
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "tokenizer.json").write_text(json.dumps(document_with([], [], tokens, model)))


def rewritten(source, change, output, progress=None):
    """Write the model of the folder `source` after the change, as the commands do."""
    model = open_model(tokwright.load(source))
    files = {"config.json": model.config} if model.config else {}
    OutputFolder(output, model.inputs).write(with_weights(files, model, change, progress))
    return output
