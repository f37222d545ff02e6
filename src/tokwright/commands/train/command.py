"""`tokwright.train`."""

from collections.abc import Iterable, Mapping
from concurrent.futures import Executor
from dataclasses import fields, replace
from pathlib import Path
from typing import Any, Literal, Unpack

from tokwright.build.carried import TOKENIZER, Carried
from tokwright.build.costs import Rereadable, compared_groups
from tokwright.build.folder import folder_of
from tokwright.build.output import OutputFolder
from tokwright.commands.corpus_options import (
    CorpusOptions,
    CorpusSpec,
    UnitName,
    check_corpus_options,
)
from tokwright.commands.counting import CounterName, with_counter
from tokwright.commands.options import Strings, StrPath
from tokwright.commands.signature import signature
from tokwright.commands.train import recipe as recipes
from tokwright.commands.train import view as present
from tokwright.commands.train.corpus import TrainingCorpus
from tokwright.commands.train.learning import Goal, learn_superwords, learn_words
from tokwright.commands.train.recipe import OBJECTIVES, Recipe, Superword
from tokwright.commands.train.result import Training
from tokwright.commands.train.rows import Trained, curve_of, flattens_at, group_rows
from tokwright.commands.train.sample import Sampled
from tokwright.commands.train.texts import Text, goals_of, read_text
from tokwright.core.errors import one_of
from tokwright.core.hashing import sha256
from tokwright.corpus.corpus import Corpus
from tokwright.corpus.lexicon import warm_up
from tokwright.corpus.units import Unit
from tokwright.corpus.workers import Progress, Workers
from tokwright.render.view import listing
from tokwright.tokenizer.base import Specials, tokenizer_of
from tokwright.tokenizer.formats.source import Origin
from tokwright.tokenizer.model.definition import Definition


def train(
    corpus: CorpusSpec | None = None,
    *,
    output: StrPath,
    vocab_size: int | str | Iterable[int | str],
    objective: Literal["compression", "fair"] | None = None,
    dev: CorpusSpec | None = None,
    held_out: CorpusSpec | None = None,
    weight: Mapping[str, float] | Strings = (),
    pattern: str = "o200k",
    digits: Literal[1, 3] | None = None,
    superword: bool = False,
    transition: float | None = None,
    sample_mb: float | None = None,
    seed: int | None = None,
    special: Strings = (),
    bos: str | None = None,
    eos: str | None = None,
    pad: str | None = None,
    chat_template: StrPath | None = None,
    force: bool = False,
    unit: UnitName = "words",
    unit_pattern: str | None = None,
    specials: Specials | None = None,
    counter: CounterName = "auto",
    jobs: int | None = None,
    executor: Executor | None = None,
    progress: Progress | None = None,
    **options: Unpack[CorpusOptions],
) -> Training:
    """A new byte-level BPE, compact or fair.

    Args:
        output: The folder for tokenizer.json and its config. Several sizes each get one in it.
        vocab_size: The number of ids, with the 256 bytes and the special tokens. Give several,
            as in 16000,32000, to compare them.
        objective: compression is classic BPE; fair always serves the costliest group. Default:
            fair with `parallel` or `dev`, else compression.
        dev: Parallel text that fair judges the groups on, labelled like `corpus`. A group that it
            lacks, such as code, gets a fixed share of the merges.
        held_out: Unseen text to measure each size on.
        weight: LABEL=W counts that group's text W times.
        pattern: The split pattern: a regex, or a name such as gpt2. The default keeps marks.
        digits: Split numbers into runs of at most this many digits. Default: as `pattern` does.
        superword: End with merges that may cross spaces, for tokens of up to four words.
        transition: The share of the vocabulary to learn within words first. Default: 0.8.
        sample_mb: The most text to learn superwords from, in MB. Default: 128.
        seed: Chooses that sample. Default: 0.
        special: A special token.
        bos: The special token that is put before every text.
        eos: The special token that ends a text.
        pad: The special token for padding.
        chat_template: A Jinja file to keep in the folder.
        specials: Whether a special token's string in the corpus is ordinary text or becomes its
            id. Default: text, or parse with `superword`.

    Examples:
        Two ids beyond the bytes are enough to learn "low".

        >>> texts = {"en": ["low", "lower", "lowest"]}
        >>> result = tokwright.train(texts, vocab_size=258, output="mine")
        >>> [piece.text for piece in tokwright.load("mine").pieces("slow")]
        ['s', 'low']
    """
    check_corpus_options(options, corpus, dev, held_out)
    warm_up()
    if objective is not None:
        one_of("--objective", objective, OBJECTIVES)
    roles = {"bos_token": bos, "eos_token": eos, "pad_token": pad}
    named = {role: token for role, token in roles.items() if token is not None}
    tokens, weights = recipes.read_special(special, named), recipes.read_weights(weight)
    recipe = Recipe(
        recipes.read_sizes(vocab_size, 256 + len(tokens)),
        recipes.read_pattern(pattern, digits),
        tokens,
        recipes.read_config(named, chat_template),
        recipes.read_superword(superword, transition, sample_mb, seed),
    )
    specials = specials or ("parse" if superword else "text")
    cost_unit = Unit.of(unit, unit_pattern)
    judges_itself = dev is None and objective != "compression"
    corpora = _open(recipe, corpus, dev, held_out, options, judges_itself)
    workers = with_counter(Workers(jobs, executor, progress), counter, corpora["corpus"])
    inputs = [path for text in corpora.values() for path in text.files]
    if chat_template is not None:
        inputs.append(Path(chat_template).expanduser())
    targets = _checked_folders(recipe, output, inputs, force)

    said_parallel = corpora["corpus"].parallel or options.get("parallel", False)
    is_parallel = said_parallel or dev is not None
    units = {"dev": cost_unit, "held_out": cost_unit}
    if dev is None and (is_parallel or objective == "fair" or cost_unit != Unit()):
        units["corpus"] = Unit("documents") if is_parallel else cost_unit
    # The training text is read last, so that a fault in the others shows before the long wait.
    texts = {
        split: read_text(text, recipe, specials, workers, units.get(split))
        for split, text in reversed(corpora.items())
    }
    training = corpora["corpus"]
    if isinstance(training, TrainingCorpus) and training.alignment and training.alignment.missing:
        # Only the judging needs aligned text, so that part becomes the dev set.
        whole = read_text(training.unaligned(), recipe, specials, workers, None)
        texts |= {"dev": texts["corpus"], "corpus": whole}
    if said_parallel and len(set(texts["corpus"].units.values())) > 1:
        # With gaps, the groups' documents do not say the same, so their costs cannot be compared.
        texts["corpus"] = replace(texts["corpus"], units={})
    several = len(compared_groups(training)) > 1
    objective = objective or ("fair" if is_parallel and several else "compression")
    words, phrases = goals_of(texts["corpus"], texts.get("dev"), objective, weights, cost_unit)
    shows_plain = held_out is not None and (superword or objective == "fair")
    models, files = _make(recipe, words, phrases, shows_plain, targets, workers)

    splits = [split for split in ("corpus", "dev", "held_out") if split in texts]
    rows = [row for split in splits for row in group_rows(split, texts[split], models, workers)]
    curve = curve_of(rows, models)
    data: dict[str, Any] = {
        "signature": signature(
            [model.saved for model in models],
            **training.conventions() | {"parallel": said_parallel},
            vocab_size=recipe.sizes[-1],
            objective=objective,
            pattern=recipe.word_pattern,
            special=recipe.special,
            specials=specials,
            unit=cost_unit.name,
            unit_pattern=cost_unit.pattern,
            weights=weights or None,
            superword=superword,
            **{x.name: getattr(recipe.superword, x.name, None) for x in fields(Superword)},
        ),
        "rows": rows,
        "curve": curve,
        "flattens_at": flattens_at(curve),
        "cost_unit": "documents" if is_parallel else cost_unit.name,
        "held_out_unit": None if held_out is None else _unit_of(corpora["held_out"], cost_unit),
        "vocab_size": curve[-1]["ids"],
        "files": list(map(str, files)),
        "notes": _notes(recipe, texts, models) + _turn_notes(words),
    }
    if workers.kernels:
        # Kernels cover every byte-level BPE. To ask each tokenizer would build its tables.
        for described in data["signature"]["tokenizers"]:
            described["counter"] = "kernels"
    return Training.of(data, present.view)


def _open(
    recipe: Recipe,
    corpus: CorpusSpec | None,
    dev: CorpusSpec | None,
    held_out: CorpusSpec | None,
    options: CorpusOptions,
    judges_itself: bool,
) -> dict[str, Corpus]:
    """Superwords split each text a second time: the training text's sample, and all of the rest."""
    # Parallel reading drops the documents that some group lacks, which only a judge needs.
    reading: CorpusOptions = options if judges_itself else options | {"parallel": False}
    if superword := recipe.superword:
        training: Corpus = Sampled(corpus, superword.sample_mb * 1e6, superword.seed, **reading)
    else:
        training = TrainingCorpus(corpus, **reading)
    corpora, kind = {"corpus": training}, Rereadable if superword else Corpus
    if dev is not None:
        as_parallel: CorpusOptions = options | {"parallel": True}
        corpora["dev"] = kind(dev, **as_parallel)
    if held_out is not None:
        corpora["held_out"] = kind(held_out, **options)
    return corpora


def _checked_folders(
    recipe: Recipe, output: StrPath, inputs: list[Path], force: bool
) -> list[OutputFolder]:
    """The folder for each size."""
    targets = [OutputFolder(output, inputs, force=force)]
    if recipe.sizes[1:]:
        paths = [targets[0].path / str(size) for size in recipe.sizes]
        targets = [OutputFolder(path, inputs, force=force) for path in paths]
    names = list(_files(recipe.definition([], recipe.pattern)))
    for target in targets:
        target.check(names)
    return targets


def _files(definition: Definition) -> dict[str, bytes]:
    return folder_of(definition, Carried(definition.config)).files


def _make(
    recipe: Recipe,
    words: Goal,
    phrases: Goal,
    shows_plain: bool,
    targets: list[OutputFolder],
    workers: Workers,
) -> tuple[list[Trained], list[Path]]:
    """Learn each size and write it, and return the files too."""
    if recipe.superword:
        results = list(learn_superwords(recipe, words, phrases, workers))
    else:
        results = list(learn_words(recipe, words, recipe.sizes))
    models, files = [], []
    for size, learned, target in zip(recipe.sizes, results, targets, strict=True):
        definition = recipe.definition(learned.pairs, recipe.pattern)
        contents = _files(definition)
        files += target.write(contents)
        origin = Origin("tokenizer.json", sha256(contents[TOKENIZER]))
        saved = tokenizer_of(definition, str(target.path), origin)
        models.append(Trained(size, saved, learned, None))
    if shows_plain:
        plain = replace(recipe, superword=None)
        baselines = learn_words(plain, Goal(words.corpus, words.weights), plain.sizes)
        models = [
            replace(model, plain=plain.tokenizer(baseline.pairs, plain.pattern))
            for model, baseline in zip(models, baselines, strict=True)
        ]
    return models, files


def _unit_of(corpus: Corpus, unit: Unit) -> str:
    return "documents" if corpus.parallel else unit.name


def _notes(recipe: Recipe, texts: dict[str, Text], models: list[Trained]) -> list[str]:
    corpus = texts["corpus"].corpus
    notes = corpus.notes() + recipes.template_notes(recipe)
    for split, title in (("dev", "Dev set"), ("held_out", "Held-out text")):
        if split in texts:
            notes += [f"{title}: {x}" for x in texts[split].corpus.notes() if x not in notes]
    if "dev" in texts and isinstance(texts["dev"].corpus, TrainingCorpus):
        notes.append("That dev set is the corpus's aligned part. All the corpus was trained on.")
    if (ids := models[-1].ids) < recipe.sizes[-1]:
        notes.append(f"The corpus has nothing more to merge beyond {ids:,} tokens.")
    elif exhausted := models[-1].learned.exhausted:
        notes.append(f"There was nothing more to merge for {listing(exhausted)}: add more text.")
    if isinstance(corpus, Sampled) and recipe.superword and texts["corpus"].shares:
        kept, seen = map(sum, zip(*corpus.sizes().values(), strict=True))
        notes.append(
            f"Superwords were learned from a sample of {kept:,} of the {seen:,} bytes "
            f"(seed {recipe.superword.seed}). With more memory, raise --sample-mb."
        )
    if recipe.sizes[1:] and "held_out" not in texts:
        notes.append("The curve is in-sample, which flatters large sizes: pass --held-out.")
    return notes


def _turn_notes(goal: Goal) -> list[str]:
    return [
        f"The dev set has no {name}, so it is given {share:.0%} of the merges: see --weight."
        for name, share in goal.turns.items()
    ]
