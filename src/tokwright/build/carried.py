"""What a tokenizer's source hands on to a folder that is written from it."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from tokwright.build.stored_ids import stored_ids
from tokwright.core.data import Json
from tokwright.core.errors import HubUnavailable, TokwrightError, blame
from tokwright.core.files import plain_name
from tokwright.tokenizer.base import Tokenizer
from tokwright.tokenizer.formats import classes, detect, folder, side_files
from tokwright.tokenizer.formats.side_files import MODEL_CONFIG, SideFiles
from tokwright.tokenizer.model.config import Config
from tokwright.tokenizer.model.definition import Definition
from tokwright.tokenizer.model.pipeline import Pipeline

TOKENIZER = "tokenizer.json"


@dataclass(frozen=True)
class Carried:
    """The default is for a tokenizer that has no source, such as one that was just trained."""

    config: Config = field(default_factory=Config)
    pipeline: Pipeline | None = None
    """The source's, which the class that its config names is taken to agree with."""
    inputs: tuple[Path, ...] = ()
    """The source's files, which must never be overwritten."""
    notes: tuple[str, ...] = ()

    @cached_property
    def side(self) -> SideFiles:
        return SideFiles(self.config.files)

    @property
    def names(self) -> list[str]:
        """The files that a folder will get from this."""
        own = [name for name in self.config.files if name != side_files.ADDED_TOKENS]
        return list(dict.fromkeys([TOKENIZER, side_files.TOKENIZER_CONFIG, *own]))

    @property
    def stored_ids(self) -> set[int]:
        """The ids that the configs refer to. A change of vocabulary should keep their tokens."""
        configs = [self.side.document(name) for name in side_files.CONFIGS]
        return stored_ids([self.post_processor, *configs]).union(self.config.stop_ids)

    @property
    def post_processor(self) -> Json | None:
        return self.pipeline.post_processor if self.pipeline else None

    def splits_as(self, definition: Definition) -> bool:
        """Whether the model's own class can stand in for this definition as it did before."""
        old, new = self.pipeline, definition.pipeline
        steps = (new.normalizers, new.pre_tokenizers)
        return old is not None and (old.normalizers, old.pre_tokenizers) == steps

    @property
    def forced_class(self) -> str | None:
        """The model type, if beside it `AutoTokenizer` ignores the pipeline in tokenizer.json."""
        return classes.forcing_type(self.side.document(MODEL_CONFIG))


def carried_by(source: Tokenizer) -> Carried:
    """Call it before any work: it refuses a source of which we may have seen only a part."""
    definition, origin = source.definition, source.origin
    if origin.unchecked:
        raise HubUnavailable(
            f"{source.name}: {origin.unchecked}, and the result could lack its template or its EOS",
            "try again online, or name a local folder",
        )
    notes, paths = [], {}
    if origin.path and (definition.config.files or _has_a_models_name(source)):
        paths = side_files.paths_in(origin.path.parent)
    if origin.path and paths and not definition.config.files:
        with blame(source.name):
            whole = _with_its_folder(source, origin.path)
        if whole is None:
            notes.append(
                f"{origin.path.name} was named alone, and its folder gives other ids, so the "
                "configs beside it are left out. Name the folder to keep the model's tokens."
            )
        definition = whole or definition
    if source.definition.library == "sentencepiece" and not definition.pipeline.post_processor:
        notes.append("A lone .model file does not say if BOS or EOS is added, so neither is.")
    inputs = (*filter(None, [origin.path]), *paths.values())
    return Carried(definition.config, definition.pipeline, inputs, tuple(notes))


def _has_a_models_name(source: Tokenizer) -> bool:
    """The configs beside a file of any other name are not its own."""
    return source.path is not None and plain_name(source.path).name in detect.FILE_NAMES


def _with_its_folder(source: Tokenizer, path: Path) -> Definition | None:
    """A file that was named alone with its folder's config, if that gives it no other ids."""
    alone, side = source.definition, side_files.read(path.parent)
    for name in side_files.CONFIGS:
        side.document(name)  # A damaged file is an error, and no reason to leave it out.
    try:
        whole = folder.with_side_files(alone, path, source.format, side)
    except TokwrightError:
        return None
    if whole.vocabulary.tokens != alone.vocabulary.tokens:
        return None
    pipeline = replace(alone.pipeline, post_processor=whole.pipeline.post_processor)
    return replace(alone, pipeline=pipeline, config=whole.config)
