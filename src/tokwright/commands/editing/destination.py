"""The folder that an edited tokenizer goes to, and with `--weights` its whole model."""

from collections.abc import Iterable
from pathlib import Path

from tokwright.build.carried import carried_by
from tokwright.build.change import CHANGES, Change
from tokwright.build.folder import folder_of
from tokwright.build.output import Content, OutputFolder
from tokwright.build.positions import Positions
from tokwright.build.weights.model import open_model, with_weights
from tokwright.commands.options import StrPath
from tokwright.core.errors import TokwrightError, blame
from tokwright.corpus.corpus import Corpus
from tokwright.corpus.workers import Progress
from tokwright.tokenizer.base import Tokenizer
from tokwright.tokenizer.formats.classes import MORE_THAN_A_PIPELINE, class_of
from tokwright.tokenizer.formats.portable import portable
from tokwright.tokenizer.loading import load
from tokwright.tokenizer.model.definition import Definition


class Destination:
    """Making one refuses, before any work, whatever `write` could not do safely."""

    def __init__(
        self,
        tokenizer: Tokenizer,
        output: StrPath,
        texts: Iterable[Corpus],
        *,
        weights: bool,
        force: bool,
    ) -> None:
        with blame(f"{tokenizer.name} cannot be a tokenizer.json"):
            self.definition = portable(tokenizer.definition)
            """The tokenizer in the form that is edited and written."""
        self._carried = carried = carried_by(tokenizer)
        self.positions = Positions.of(self.definition, carried)
        self.notes: list[str] = []
        self._model = open_model(tokenizer) if weights else None
        self.templates = list(carried.config.chat_templates.values())
        """What the model is given around a user's text: chat templates, and prompts."""
        inputs = [*carried.inputs, *(path for text in texts for path in text.files)]
        names = [*carried.names, CHANGES]
        if self._model:
            inputs += self._model.inputs
            names += self._model.names
            self.templates += self._model.prompts
        self._folder = OutputFolder(output, inputs, force=force)
        self._folder.check(names)

    def check_new_split(self) -> None:
        """Refuse to write a whole model that `transformers` could not use with a new split."""
        own_class = class_of(self._carried.side).name
        if own_class in MORE_THAN_A_PIPELINE:
            fault = f"{own_class}Tokenizer, which the model needs, restores the old split"
            if self._model:
                raise TokwrightError(fault, "leave out --keep-marks or --weights")
            self.notes.append(f"{fault}. With --keep-marks, the config names the generic class.")

    def write(
        self, edited: Definition, change: Change, progress: Progress | None
    ) -> tuple[Tokenizer, list[str]]:
        """The tokenizer as it loads from the folder, and the files' paths, its own first."""
        folder = folder_of(edited, self._carried, change)
        self.notes += folder.notes
        files: dict[str, Content] = {**folder.files}
        if self._model:
            files = with_weights(files, self._model, change, progress)
        self._folder.write(files)
        path = self._folder.path
        if model := self._model:
            before, after = (_megabytes(at, model.weights) for at in (model.source.folder, path))
            self.notes.append(f"Wrote the model too. Its weights went from {before} to {after}.")
        paths = [str(path / name) for name in dict.fromkeys([*folder.files, *files])]
        return load(path.absolute(), name=str(path)), paths


def _megabytes(folder: Path, names: Iterable[str]) -> str:
    return f"{sum((folder / name).stat().st_size for name in names) / 1e6:,.1f} MB"
