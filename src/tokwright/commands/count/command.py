"""`tokwright.count`."""

from collections import Counter
from collections.abc import Iterator
from concurrent.futures import Executor
from typing import Unpack

import msgspec

from tokwright.commands.corpus_options import CorpusSpec, ReadingOptions, open_corpus
from tokwright.commands.count.inputs import Prices, parse_prices, prices_for, read_templates
from tokwright.commands.count.result import Count
from tokwright.commands.count.view import HISTOGRAM_BINS, view
from tokwright.commands.counting import CounterName, load_for_counting, with_counter
from tokwright.commands.lengths import MOST_BINS, percentiles
from tokwright.commands.options import StrPath, Tokenizers
from tokwright.commands.per_document import DocumentList
from tokwright.commands.signature import signature
from tokwright.commands.special_strings import special_notes
from tokwright.core.data import Row
from tokwright.core.errors import TokwrightError
from tokwright.core.hashing import sha256
from tokwright.corpus.distribution import Distribution
from tokwright.corpus.lengths import Feed, GroupLengths, measure_lengths
from tokwright.corpus.lexicon import warm_up
from tokwright.corpus.sources import STDIN
from tokwright.corpus.workers import Progress, Workers
from tokwright.render.view import listing
from tokwright.tokenizer.base import Specials, Tokenizer
from tokwright.tokenizer.chat.template import ChatTemplate


def count(
    tokenizers: Tokenizers,
    corpus: CorpusSpec,
    *,
    context: int | None = None,
    price: Prices | None = None,
    chat_template: StrPath | None = None,
    bare: bool = False,
    per_document: bool = False,
    specials: Specials = "parse",
    pattern: str | None = None,
    counter: CounterName = "auto",
    jobs: int | None = None,
    executor: Executor | None = None,
    progress: Progress | None = None,
    **options: Unpack[ReadingOptions],
) -> Count:
    """How long are my documents for this model, and what will they cost?

    A length is what the model is fed: a text with its BOS and EOS, or a chat through the model's
    chat template.

    Args:
        context: Count the documents that are longer than this. Default: the model's own.
        price: The price of a million tokens. LABEL=PRICE is for that tokenizer alone.
        chat_template: A file with the template to use in place of each model's own.
        bare: Count the text alone, without BOS, EOS or a chat template.
        per_document: Also list each document's number and lengths.
        specials: Whether a special token's string becomes its id, as in transformers, or is text.

    Returns:
        `rows` for each tokenizer and group, and a `summary` of each tokenizer.

    Examples:
        >>> texts = {"en": ["Hello world", "Good morning to you all"]}
        >>> row = tokwright.count("gpt2", texts, context=4, price=2.0).rows[0]
        >>> row["tokens"], row["max"], row["over_context"], row["price"]
        (7, 5, 1, 1.4e-05)
    """
    opened = open_corpus(corpus, options).with_conversations()
    stated_prices = parse_prices(price)
    if "parallel" in options:
        raise TypeError("unexpected keyword argument 'parallel'")
    if context is not None and context < 1:
        raise TokwrightError("--context must be at least 1")
    if bare and chat_template is not None:
        raise TokwrightError("give --bare or --chat-template, not both")
    templates = None if chat_template is None else read_templates(chat_template)

    warm_up()
    workers = with_counter(Workers(jobs, executor, progress), counter, opened)
    loaded = load_for_counting(tokenizers, pattern, workers)
    names = [tokenizer.name for tokenizer in loaded]
    prices = prices_for(names, stated_prices)
    feeds = [Feed(t, 0, None) if bare else _as_its_model_is_fed(t, templates) for t in loaded]
    listed = DocumentList(names) if per_document else None
    groups = measure_lengths(feeds, opened, specials, workers, listed.add if listed else None)
    chats = sum(group.chats for group in groups)
    if templates and not chats:
        raise TokwrightError("--chat-template is for chats, and the corpus has none")

    notes = opened.notes()
    is_split = opened.reading.documents == "auto" and groups[0].distributions[0].documents > 1
    if opened.files == [STDIN] and is_split and not chats:
        notes.append("Each line or record is a document. For all as one, use --documents file.")

    every = range(len(feeds))
    totals = [sum((group.distributions[t] for group in groups), Distribution()) for t in every]
    strings = [sum((group.special_strings[t] for group in groups), Counter[str]()) for t in every]
    contexts = [context or tokenizer.config.context_length for tokenizer in loaded]
    data = {
        "signature": signature(
            loaded,
            **opened.conventions(),
            **opened.size(),
            specials=specials,
            bare=bare,
            chat_templates=[_digest(feed.template) for feed in feeds if chats],
        ),
        "rows": [
            {"tokenizer": names[t], "group": group.group}
            | _figures(group.distributions[t], contexts[t], prices[t])
            for t in every
            for group in groups
        ],
        "summary": [_summary(feeds[t], totals[t], contexts[t], prices[t], chats) for t in every],
        "histograms": _histograms(names, groups, sum(totals, Distribution())),
        "notes": [
            *notes,
            *([] if bare else _notes_on_feeds(feeds, chats, totals[0].documents - chats)),
            *special_notes(loaded, strings),
        ],
    }
    return Count.of(data, view)._listing(listed, opened.groups)


def _as_its_model_is_fed(tokenizer: Tokenizer, templates: dict[str, str] | None) -> Feed:
    config = tokenizer.config
    template = ChatTemplate.of(config)
    if templates:
        template = ChatTemplate(templates, dict(config.special_tokens))
    wrapping = 0 if _is_lone_model(tokenizer) else sum(map(len, tokenizer.wrapping))
    return Feed(tokenizer, wrapping, template)


def _is_lone_model(tokenizer: Tokenizer) -> bool:
    """A `.model` file has BOS and EOS pieces, and only its folder says which the model is fed."""
    return bool(tokenizer.definition.sentencepiece) and not tokenizer.pipeline.post_processor


def _figures(lengths: Distribution, context: int | None, price: float | None) -> Row:
    over, truncated = lengths.over(context) if context else (None, None)
    return {
        "documents": lengths.documents,
        "tokens": lengths.tokens,
        "mean": lengths.tokens / lengths.documents,
        **percentiles(lengths),
        "over_context": over,
        "price": None if price is None else lengths.tokens * price / 1e6,
        "truncated_tokens": truncated,
    }


def _summary(
    feed: Feed, lengths: Distribution, context: int | None, price: float | None, chats: int
) -> Row:
    tops = lengths.bin_tops(HISTOGRAM_BINS)
    return {
        "tokenizer": feed.tokenizer.name,
        **_figures(lengths, context, price),
        "context": context,
        "price_per_million": price,
        "chats": chats,
        "chats_as": ("template" if feed.template else "text") if chats else None,
        "wrapping": feed.wrapping,
        "histogram": {"tops": tops, "counts": lengths.binned(tops)},
    }


def _histograms(names: list[str], groups: list[GroupLengths], whole: Distribution) -> list[Row]:
    tops = whole.bin_tops(MOST_BINS)
    return [
        {"tokenizer": name, "group": group.group}
        | {"tops": tops, "counts": group.distributions[t].binned(tops)}
        for t, name in enumerate(names)
        for group in groups
    ]


def _digest(template: ChatTemplate | None) -> str:
    if template is None:
        return "none"
    return sha256(msgspec.json.encode(template, order="sorted"))[:8]


def _notes_on_feeds(feeds: list[Feed], chats: int, texts: int) -> Iterator[str]:
    """Where a length may not be what the model is fed."""
    if chats and (names := [feed.tokenizer.name for feed in feeds if feed.template is None]):
        yield (
            f"No chat template for {listing(names)}, so only the messages' text is counted. "
            "Name the model's folder or Hub id, or give --chat-template."
        )
    for feed in feeds:
        tokenizer = feed.tokenizer
        if chats and feed.template and not feed.template.special_tokens:
            sources = "".join(feed.template.sources.values())
            if "bos_token" in sources or "eos_token" in sources:
                yield (
                    f"The template uses BOS or EOS, and {tokenizer.name} names neither, so they "
                    "are not counted. Name the model's folder or Hub id."
                )
        if texts and _is_lone_model(tokenizer) and any(tokenizer.wrapping):
            yield (
                f"{tokenizer.name} does not say whether its model is fed BOS or EOS, so the "
                "text alone is counted. Name the model's folder or Hub id."
            )
