"""What a model sees beside a text's ids: BOS and EOS, decoding, named tokens, the chat template.

Each is compared only where both sides state it, and otherwise says why not.
"""

from collections.abc import Callable, Sequence

from tokwright.commands.diff.inputs import for_decoding
from tokwright.commands.diff.pair import Pair
from tokwright.commands.diff.ports import Port
from tokwright.commands.diff.result import Check, CheckStatus
from tokwright.commands.diff.shrink import shrink
from tokwright.core.errors import blame
from tokwright.core.unicode import token_text
from tokwright.tokenizer.base import Tokenizer
from tokwright.tokenizer.chat.samples import CONVERSATIONS
from tokwright.tokenizer.chat.template import ChatTemplate, Conversation, TemplateFailed
from tokwright.tokenizer.engines.chunks import Chunks
from tokwright.tokenizer.engines.decoder import stated_decoder

WRAPPING, DECODING = "BOS and EOS", "decoding"
NAMED_TOKENS, CHAT = "named special tokens", "chat template"
# These files hold a vocabulary and no decoder, so the one that we use for them is our own.
_WITHOUT_DECODER = ("gguf", "vocab.json", "vocab.txt")
# A rendered conversation is quoted from this many characters before its difference.
_BEFORE, _AFTER = 12, 60


def check_all(pair: Pair, texts: Sequence[str]) -> list[Check]:
    """`texts` are decoded too, with those that we make."""
    a, b = pair.sides
    if isinstance(a, Port) or isinstance(b, Port):
        reason = _lacking([isinstance(side, Port) for side in (a, b)], "only ids to give")
        return [_not_compared(name, reason) for name in (WRAPPING, DECODING, NAMED_TOKENS, CHAT)]
    return [_wrapping(a, b), _decoding(pair, a, b, texts), *_named_tokens(a, b), _chat(a, b)]


def _wrapping(a: Tokenizer, b: Tokenizer) -> Check:
    if reason := _lacking([not _states_wrapping(side) for side in (a, b)], "no setting for them"):
        return _not_compared(WRAPPING, reason)
    if a.wrapping == b.wrapping:
        return _check(WRAPPING, "same")
    return _check(WRAPPING, "different", "around a text", _wrapped(a), _wrapped(b))


def _states_wrapping(tokenizer: Tokenizer) -> bool:
    """A tokenizer.json without a post-processor says that nothing is added."""
    if tokenizer.format in ("tokenizer.json", "gguf") or tokenizer.pipeline.post_processor:
        return True
    return bool(tokenizer.config.files) and tokenizer.definition.library != "sentencepiece"


def _wrapped(tokenizer: Tokenizer) -> str:
    def named(token_id: int) -> str:
        known = tokenizer.vocabulary.has(token_id)
        name = token_text(tokenizer.vocabulary.tokens[token_id]) if known else "?"
        return f"{name} ({token_id})"

    before, after = tokenizer.wrapping
    return " ".join([*map(named, before), "TEXT", *map(named, after)])


def _decoding(pair: Pair, a: Tokenizer, b: Tokenizer, own_texts: Sequence[str]) -> Check:
    """Each side decodes its own ids. Other pieces are a difference in encoding, so they pass."""
    if reason := _lacking([side.format in _WITHOUT_DECODER for side in (a, b)], "no decoder"):
        return _not_compared(DECODING, reason)
    if _decode_alike(a, b):
        return _check(DECODING, "same")
    texts = [*for_decoding(a, b), *own_texts]
    outcome = pair.on_chunks(Chunks.of(texts))
    rows = zip(texts, outcome.a.to_lists(), outcome.b.to_lists(), outcome.pieces.first, strict=True)
    comparable = [
        (text, ids_a, ids_b) for text, ids_a, ids_b, at in rows if at < 0 and _is_text(a, ids_a)
    ]
    if not comparable:
        return _not_compared(DECODING, "no text has the same pieces on both sides")

    decode_a, decode_b = _decoder(a), _decoder(b)

    def decoded(text: str) -> tuple[str, str]:
        return decode_a(a.encode(text, pair.specials)), decode_b(b.encode(text, pair.specials))

    def differs(text: str) -> bool:
        one = pair.on_text(text)
        if one.pieces.first[0] >= 0 or not _is_text(a, one.a[0].tolist()):
            return False
        return len(set(decoded(text))) > 1

    for text, ids_a, ids_b in comparable:
        if decode_a(ids_a) != decode_b(ids_b):
            short = shrink(text, 0, differs)
            return _check(DECODING, "different", short, *decoded(short))
    return _check(DECODING, "same")


def _decode_alike(a: Tokenizer, b: Tokenizer) -> bool:
    """Whether one library would be given the same decoder and the same spellings for both."""
    return (
        a.definition.library == b.definition.library == "tokenizers"
        and a.pipeline.decoders == b.pipeline.decoders
        and a.vocabulary.added == b.vocabulary.added
        and a.model.spellings == b.model.spellings
    )


def _decoder(tokenizer: Tokenizer) -> Callable[[list[int]], str]:
    if tokenizer.definition.library != "tokenizers":
        return tokenizer.decode
    return blame(f"{tokenizer.name} could not decode")(stated_decoder(tokenizer.definition))


def _is_text(tokenizer: Tokenizer, ids: list[int]) -> bool:
    """Libraries print special and unknown tokens each in their own way, or not at all."""
    vocabulary = tokenizer.vocabulary
    return vocabulary.special.isdisjoint(ids) and vocabulary.unknown not in ids


def _named_tokens(a: Tokenizer, b: Tokenizer) -> list[Check]:
    of_a, of_b = a.config.special_tokens, b.config.special_tokens
    if reason := _lacking([not of_a, not of_b], "no config that names them"):
        return [_not_compared(NAMED_TOKENS, reason)]
    shared = sorted(of_a.keys() & of_b.keys())
    checks = [
        _check(NAMED_TOKENS, "different", role, of_a[role], of_b[role])
        for role in shared
        if of_a[role] != of_b[role]
    ]
    if shared and not checks:
        checks.append(_check(NAMED_TOKENS, "same"))
    for letter, roles in (("A", of_b.keys() - of_a.keys()), ("B", of_a.keys() - of_b.keys())):
        if roles:
            reason = f"{letter} has no {' or '.join(sorted(roles))}"
            checks.append(_not_compared(NAMED_TOKENS, reason))
    return checks


def _chat(a: Tokenizer, b: Tokenizer) -> Check:
    of_a, of_b = ChatTemplate.of(a.config), ChatTemplate.of(b.config)
    if of_a is None or of_b is None:
        return _not_compared(CHAT, _lacking([of_a is None, of_b is None], "none"))
    if of_a == of_b:
        return _check(CHAT, "same")
    rendered_any = False
    for name, conversation in CONVERSATIONS.items():
        match _rendered(of_a, conversation), _rendered(of_b, conversation):
            case TemplateFailed() as failure, TemplateFailed():
                if not rendered_any:
                    return _not_compared(CHAT, f"both fail, A with: {failure.reason}")
            case str() as text_a, str() as text_b if text_a == text_b:
                rendered_any = True
            case outputs:
                return _check(CHAT, "different", name, *map(_quoter(outputs), outputs))
    return _check(CHAT, "same")


def _rendered(template: ChatTemplate, conversation: Conversation) -> str | TemplateFailed:
    try:
        return template.render(conversation)
    except TemplateFailed as failure:
        return failure


def _quoter(outputs: Sequence[str | TemplateFailed]) -> Callable[[str | TemplateFailed], str]:
    """A function that quotes one of the outputs around the place where they part."""
    a, b = (output if isinstance(output, str) else "" for output in outputs)
    shorter = min(len(a), len(b))
    at = next((i for i in range(shorter) if a[i] != b[i]), shorter)
    start, stop = max(at - _BEFORE, 0), at + _AFTER

    def quote(output: str | TemplateFailed) -> str:
        if isinstance(output, TemplateFailed):
            return f"(fails: {output.reason})"
        return ("…" if start else "") + output[start:stop] + ("…" if output[stop:] else "")

    return quote


def _lacking(lacks: list[bool], what: str) -> str:
    """Which sides have `what`, in words. It is empty if neither has."""
    letters = [letter for letter, lacking in zip("AB", lacks, strict=True) if lacking]
    if not letters:
        return ""
    return f"A and B have {what}" if len(letters) == 2 else f"{letters[0]} has {what}"


def _not_compared(name: str, reason: str) -> Check:
    return _check(name, "not compared") | {"reason": reason}


def _check(
    name: str,
    status: CheckStatus,
    example: str | None = None,
    a: str | None = None,
    b: str | None = None,
) -> Check:
    return {"check": name, "status": status, "reason": None, "example": example, "a": a, "b": b}
