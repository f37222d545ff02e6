"""`tokwright.trim`."""

from concurrent.futures import Executor
from typing import Unpack

from tokwright.build.costs import Rereadable
from tokwright.build.renumber import applied, change_to_subset
from tokwright.commands.corpus_options import CorpusSpec, ReadingOptions, check_corpus_options
from tokwright.commands.counting import CounterName, load_for_counting, with_counter
from tokwright.commands.editing.destination import Destination
from tokwright.commands.editing.effect import effects, old_and_new, reading_notes, summarized
from tokwright.commands.editing.progress import in_passes
from tokwright.commands.editing.words import count_words
from tokwright.commands.options import StrPath, TokenizerSpec
from tokwright.commands.signature import signature
from tokwright.commands.trim import view as present
from tokwright.commands.trim.characters import as_the_model_sees, corpus_characters
from tokwright.commands.trim.choose import essential, spellable, template_tokens
from tokwright.commands.trim.prune import pruned
from tokwright.commands.trim.result import Trimming
from tokwright.core.data import Row
from tokwright.core.errors import TokwrightError, one_of
from tokwright.corpus.workers import Progress, Workers
from tokwright.tokenizer.base import SPECIALS, Specials, Tokenizer, tokenizer_of


def trim(
    tokenizer: TokenizerSpec,
    corpus: CorpusSpec,
    *,
    output: StrPath,
    max_vocab: int | None = None,
    held_out: CorpusSpec | None = None,
    weights: bool = False,
    force: bool = False,
    specials: Specials = "text",
    pattern: str | None = None,
    counter: CounterName = "auto",
    jobs: int | None = None,
    executor: Executor | None = None,
    progress: Progress | None = None,
    **options: Unpack[ReadingOptions],
) -> Trimming:
    """This tokenizer, cut down to the languages of a corpus.

    It keeps every token that can be spelled in the corpus's characters, so any text in those
    characters keeps its pieces, and the model needs no training.

    Args:
        output: The folder for tokenizer.json, its configs and changes.json.
        max_vocab: Go further, to this many tokens, by dropping those that the corpus needs least.
        held_out: Unseen text to measure on.
        weights: Write the whole model, with its embeddings trimmed to match.

    Examples:
        >>> result = tokwright.trim("gpt2", {"en": ["the cat sat on the mat"]}, output="cats")
        >>> [piece.text for piece in tokwright.load("cats").pieces("some chance")]
        ['some', ' chance']
    """
    check_corpus_options(options, corpus)
    _check_request(corpus, max_vocab, specials)
    texts = {"corpus": (corpus := Rereadable(corpus, **options))}
    if held_out is not None:
        texts["held_out"] = Rereadable(held_out, **options)
    # The passes find the characters, count the words, write the weights and measure each text.
    progress = in_passes(progress, 1 + (max_vocab is not None) + weights + len(texts))
    workers = with_counter(Workers(jobs, executor, progress), counter, corpus)
    [tokenizer] = load_for_counting([tokenizer], pattern, workers)
    _check_kind(tokenizer)
    destination = Destination(tokenizer, output, texts.values(), weights=weights, force=force)
    definition, positions = destination.definition, destination.positions
    if obstacle := positions.obstacle(shrinking=True):
        raise TokwrightError(f"{tokenizer.name} cannot be trimmed, as {obstacle}")

    source, templates = tokenizer_of(definition, tokenizer.name), destination.templates
    characters = corpus_characters(source, corpus, workers)
    fixed = essential(definition, positions)
    keep = fixed | spellable(definition, as_the_model_sees(source, characters, templates))
    lossless = int(keep.sum())
    if max_vocab is not None and lossless > max_vocab:
        fixed[template_tokens(tokenizer, templates, specials)] = True
        fixed &= keep
        words = count_words(source, corpus, specials, workers)
        keep = pruned(definition, words, keep, fixed, max_vocab)
        if keep.sum() > max_vocab:
            raise TokwrightError(
                f"--max-vocab must be at least {keep.sum():,} for {tokenizer.name}: special "
                "tokens, bytes, single characters and a chat template's words always stay"
            )
    if "held_out" in texts:
        # Text that cannot be read should stop us before anything is written.
        for _ in texts["held_out"].shards():
            pass
    change = change_to_subset(definition, keep)
    saved, files = destination.write(applied(definition, change), change, progress)

    pair = old_and_new(tokenizer, saved, specials, workers)
    rows = [x.row for split in texts for x in effects(pair, split, texts[split], workers).values()]
    count, went_further = int(characters.sum()), change.vocab_size < lossless
    notes = [
        "A trimmed model needs no training."
        if weights
        else "A trimmed model needs no training, but its ids have moved: --weights writes it whole."
    ]
    if went_further:
        notes[0] += " Where the pieces change, so do its outputs."
    if held_out is None:
        notes.append("Pass --held-out to see how many unseen documents change.")
    data = {
        "signature": signature(
            pair.tokenizers,
            **corpus.conventions(),
            max_vocab=max_vocab,
            specials=specials,
        ),
        "rows": rows,
        "vocabulary": summarized(change),
        "characters": count,
        "spellable": lossless,
        "guarantee": _guarantee(count, lossless, went_further, rows),
        "files": files,
        "notes": reading_notes(texts) + destination.notes + notes,
    }
    return Trimming.of(data, present.view)


def _check_request(corpus: CorpusSpec | None, max_vocab: int | None, specials: str) -> None:
    one_of("--specials", specials, SPECIALS)
    if corpus is None:
        raise TokwrightError("trim needs --corpus, with text in the languages to keep")
    if max_vocab is not None and max_vocab < 1:
        raise TokwrightError("--max-vocab must be at least 1")


def _check_kind(tokenizer: Tokenizer) -> None:
    if (kind := tokenizer.model.kind) not in ("BPE", "Unigram", "WordPiece"):
        raise TokwrightError(
            f"{tokenizer.name} is a {kind} model: trim takes BPE, Unigram and WordPiece"
        )


def _guarantee(characters: int, lossless: int, went_further: bool, rows: list[Row]) -> str:
    promise = f"text in the corpus's {characters:,} characters keeps its pieces"
    if went_further:
        return f"Any text may be split otherwise now. At {lossless:,} tokens, any {promise}."
    if any(row["changed_documents"] for row in rows if row["split"] == "corpus"):
        return "No token of the corpus went, but as a tokenizer.json it splits some text otherwise."
    return f"Any {promise}."
