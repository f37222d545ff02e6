"""What a model is fed for the text in the box: that text, or a chat with it as the one message."""

from dataclasses import dataclass

from tokwright.tokenizer.chat.template import ChatTemplate, Conversation

_STAND_IN = "\ue000\ue001"  # Private-use characters, which no template holds.


@dataclass(frozen=True)
class Prompt:
    """A text in which the message runs from `start` to `stop`. The rest is a template's."""

    text: str
    start: int
    stop: int
    trimmed: int = 0
    """How many whitespace characters the template took off the front of the message."""
    rewritten: bool = False
    """Whether it changed the message further, so that places in the two no longer match."""


def plain(text: str) -> Prompt:
    return Prompt(text, 0, len(text))


def in_chat(message: str, template: ChatTemplate) -> Prompt:
    """The user's message, followed by the opening of the model's answer."""
    text = _render(message, template)
    # What stays the same around another message is the template's, even if this one repeats it.
    before, _, after = _render(_STAND_IN, template).partition(_STAND_IN)
    start = _shared_length(text, before)
    stop = len(text) - _shared_length(text[start:][::-1], after[::-1])
    for kept in (message, message.lstrip(), message.rstrip(), message.strip()):
        if (found := text.find(kept, start, stop)) >= 0:
            return Prompt(text, found, found + len(kept), message.find(kept))
    return Prompt(text, start, stop, rewritten=True)


def _shared_length(one: str, other: str) -> int:
    unequal = (i for i, (a, b) in enumerate(zip(one, other, strict=False)) if a != b)
    return next(unequal, min(len(one), len(other)))


def _render(message: str, template: ChatTemplate) -> str:
    messages = [{"role": "user", "content": message}]
    return template.render(Conversation(messages, add_generation_prompt=True))
