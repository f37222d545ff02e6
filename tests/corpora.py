"""What a corpus reads as, with no tokenizer."""

from itertools import islice

from tokwright.corpus.corpus import Corpus


def documents(spec, **options):
    """Each group's documents, each as the list of its strings."""
    corpus, found = Corpus(spec, **options), {}
    for shard in corpus.shards():
        for block in shard.blocks:
            strings = iter(block.strings())
            listed = [list(islice(strings, count)) for count in block.string_counts]
            found.setdefault(shard.group, []).extend(listed)
    return {group: found[group] for group in corpus.groups}


def read(spec, **options):
    """Each group's documents, where each is one string."""
    groups = documents(spec, **options)
    return {group: [text for [text] in listed] for group, listed in groups.items()}


def conversations(spec, **options):
    """Each chat's messages and tools."""
    shards = Corpus(spec, **options).with_conversations().shards()
    return [tuple(x) for shard in shards for block in shard.blocks for x in block.conversations()]


def notes(spec, **options):
    corpus = Corpus(spec, **options)
    list(corpus.shards())
    return " ".join(corpus.notes())
