from typing import Annotated, Literal

from cyclopts import Parameter

import tokwright
from tokwright.cli import options
from tokwright.cli.output import emit
from tokwright.cli.show import Texts


def diff(
    a: str,
    b: str,
    /,
    *,
    text: Texts = (),
    source: options.CorpusFlags = options.DEFAULT_CORPUS,
    by: Literal["ids", "pieces"] = "ids",
    specials: Annotated[Literal["text", "parse"] | None, Parameter(show_default=False)] = None,
    pattern: options.Pattern = None,
    top: int = 10,
    format: options.Format = "table",
    work: options.WorkFlags = options.DEFAULT_WORK,
) -> int:
    """Do these two agree, and where first not?

    Exits 0 if they agree and 1 if not. Without --text or --corpus, the inputs are the built-in
    sample and texts made from the two tokenizers to provoke a difference.

    Args:
        a: A Hugging Face id, a tiktoken name, a file or a folder. LABEL=TOK names it.
        b: The other tokenizer.
        text: A text to try. Repeatable.
        by: What must agree: the ids, or only the pieces' bytes.
        specials: Whether a special token's string is ordinary text or becomes its id.
            Default: text, and both ways in the made texts.
        top: How many differences, and how many of a corpus's texts, to list.
    """
    with work.keywords("Diffing") as running:
        result = tokwright.diff(
            a,
            b,
            text=text or None,
            by=by,
            specials=specials,
            pattern=pattern,
            top=top,
            **source.keywords(),
            **running,
        )
    emit(result, format)
    return 0 if result.same else 1
