"""A model's folder after a change of vocabulary: `open_model` checks, `with_weights` writes."""

import json
import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from tokwright.build.change import Change
from tokwright.build.output import Content
from tokwright.build.weights import settings
from tokwright.build.weights.modules import MODULES, module_files, prompts_of
from tokwright.build.weights.placement import Placement, place
from tokwright.build.weights.rows import RowPlan
from tokwright.build.weights.source import CONFIG, INDEX, SINGLE, Source, read_weights, source_of
from tokwright.build.weights.tensors import Outgoing, TensorFile, file_blocks
from tokwright.core.data import Json
from tokwright.core.errors import TokwrightError, blame
from tokwright.corpus.workers import Progress
from tokwright.tokenizer.base import Tokenizer

_COPIED = ("*processor_config.json", "normalizer.json", "LICENSE*", "LICENCE*", "NOTICE*")
# SPLADE's vectors have a number for each token, and its pooling may state how many.
_SPLADE_SIZES = ("word_embedding_dimension", "embedding_dimension")


@dataclass(frozen=True, eq=False)
class OpenModel:
    """A model that is known to be able to follow a change of its vocabulary."""

    source: Source
    config: Json
    weights: dict[str, TensorFile]
    placement: Placement
    ids: int
    """One more than the old tokenizer's highest id."""
    copied: dict[str, Path]
    """The files that the change does not touch."""
    prompts: list[str]
    """Texts that the model is given beside the user's, and that must keep their pieces too."""

    @property
    def names(self) -> list[str]:
        """The files that `with_weights` adds."""
        return [*self.weights, *([] if SINGLE in self.weights else [INDEX]), *self.copied]

    @property
    def inputs(self) -> list[Path]:
        return [self.source.folder / name for name in self.names]


def open_model(tokenizer: Tokenizer) -> OpenModel:
    """Find or download the tokenizer's model, and refuse one that we could not write rightly."""
    with blame(tokenizer.name):
        source = source_of(tokenizer)
        config, weights = source.config(), read_weights(source)
        if not config and MODULES not in source.names:
            raise TokwrightError(f"its weights have no {CONFIG} beside them")
        if "target_vocab.json" in source.names:
            raise TokwrightError("its decoder has a vocabulary of its own, in target_vocab.json")
        tensors = [tensor for file in weights.values() for tensor in file.tensors]
        placement, ids = place(tensors, tokenizer.vocabulary), len(tokenizer.vocabulary.tokens)
        with blame(CONFIG):
            settings.check_config(config, placement.rows, ids)
        names = source.matching(*_COPIED) + module_files(source, placement.rows)
        if "auto_map" in config:  # The model's own code is copied, and never imported.
            names += source.matching("*.py")
        copied = {name: source.fetch(name) for name in names}
        return OpenModel(source, config, weights, placement, ids, copied, prompts_of(source))


def with_weights(
    files: Mapping[str, Content], model: OpenModel, change: Change, progress: Progress | None = None
) -> dict[str, Content]:
    """The new tokenizer's files, and with them the model's. A large file is a function to call."""
    if model.config and CONFIG not in files:
        fault = f"the model's {CONFIG} does not fit the new tokenizer, so it would not load"
        raise TokwrightError(fault, "name the model's folder, or leave out --weights")
    settings.check_change(model.config, change)
    plan, axes = RowPlan.of(change, model.placement.rows), model.placement.axes
    outgoing = {
        name: [
            plan.apply(t, axes[t.name])
            if t.name in axes
            else Outgoing(t.name, t.dtype, t.shape, t.size, t.blocks)
            for t in file.tensors
        ]
        for name, file in model.weights.items()
    }
    tensors = [tensor for shard in outgoing.values() for tensor in shard]
    writer = _Writer(progress, sum(tensor.size for tensor in tensors))

    added: dict[str, Content] = {}
    for name, path in model.copied.items():
        added[name] = _copy(name, path, model, len(plan.sources))
    for name, shard in outgoing.items():
        added[name] = partial(writer.write, shard, model.weights[name].metadata)
    if SINGLE not in model.weights:
        added[INDEX] = _index(model, tensors)
    configs = {CONFIG: _config(files[CONFIG], model, change, plan)} if model.config else {}
    return added | dict(files) | configs


def _config(renumbered: Content, model: OpenModel, change: Change, plan: RowPlan) -> Json:
    rows = len(plan.sources)
    config = json.loads(renumbered) if isinstance(renumbered, bytes) else renumbered
    sizes = {model.ids: change.vocab_size} | {model.placement.rows: rows}
    config = settings.resized(config, model.config, sizes)
    # A config may leave out a size that is its class's default.
    settings.text_part(config)["vocab_size"] = rows
    return config


def _copy(name: str, path: Path, model: OpenModel, rows: int) -> Content:
    if "Splade" in name and name.endswith(".json"):
        config = model.source.read_json(name)
        return config | {key: rows for key in _SPLADE_SIZES if config.get(key)}
    with blame(path):
        return path.read_bytes()


def _index(model: OpenModel, tensors: list[Outgoing]) -> Json:
    index = model.source.read_json(INDEX)
    metadata = dict(index.get("metadata") or {}) | {"total_size": sum(t.size for t in tensors)}
    before = sum(t.elements for file in model.weights.values() for t in file.tensors)
    # A count that is not of the stored values cannot be brought up to date, and nothing needs it.
    if metadata.pop("total_parameters", None) == before:
        metadata["total_parameters"] = sum(math.prod(t.shape) for t in tensors)
    return index | {"metadata": metadata}


@dataclass
class _Writer:
    """Counts the bytes of all the files together, for one progress bar."""

    progress: Progress | None
    total: int
    done: int = 0

    def write(
        self, tensors: list[Outgoing], metadata: Mapping[str, str] | None, path: Path
    ) -> None:
        with path.open("wb") as file:
            for block in file_blocks(tensors, metadata):
                self.done += file.write(block)
                if self.progress:
                    self.progress(min(self.done, self.total), self.total)
