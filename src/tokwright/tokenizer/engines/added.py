"""Finding added tokens in a text as `tokenizers` does, for the libraries that cannot."""

from collections.abc import Iterable

import regex

from tokwright.tokenizer.model.pipeline import AddedToken

_WORD = regex.compile(r"\w")
_SPACES = regex.compile(r"\p{White_Space}*")
_SPACES_BEFORE = regex.compile(r"(?r)\p{White_Space}*")


class TokenFinder:
    """Finds the leftmost token again and again, and the longest where several start together."""

    def __init__(self, tokens: Iterable[AddedToken]) -> None:
        self._tokens = {token.content: token for token in tokens if token.content}
        self._pattern = regex.compile(r"\L<tokens>", tokens=list(self._tokens))

    def finds(self, text: str) -> bool:
        return bool(self._tokens) and self._pattern.search(text) is not None

    def split(self, text: str) -> list[int | str]:
        """The id of each token in the text, and the stretches of text between them."""
        parts: list[int | str] = []
        done = 0
        for match in self._pattern.finditer(text) if self._tokens else ():
            token, (start, end) = self._tokens[match[0]], match.span()
            if token.single_word and _WORD.search(text[start - 1 : start] + text[end : end + 1]):
                continue
            if token.lstrip and (spaces := _SPACES_BEFORE.match(text, 0, start)):
                start = spaces.start()
            if token.rstrip and (spaces := _SPACES.match(text, end)):
                end = spaces.end()
            parts += [text[done:start], token.id]
            done = end
        return [part for part in [*parts, text[done:]] if part != ""]
