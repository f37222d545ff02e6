"""The engine for a definition. Each library is imported only if it is needed."""

from tokwright.tokenizer.engines.base import Engine
from tokwright.tokenizer.model.definition import Definition


def engine_for(definition: Definition) -> Engine:
    if definition.library == "sentencepiece":
        from tokwright.tokenizer.engines.sentencepiece import SentencePieceEngine

        return SentencePieceEngine(definition)
    if definition.library == "tiktoken":
        from tokwright.tokenizer.engines.tiktoken import TiktokenEngine

        return TiktokenEngine(definition)
    from tokwright.tokenizer.engines.huggingface import HuggingFaceEngine

    return HuggingFaceEngine(definition)
