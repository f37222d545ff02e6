"""Taking the corpus's text out of a report, which is made to be sent.

This is done to the data, so that no view of it can quote what is not there.
"""

from tokwright.core.data import Row
from tokwright.tokenizer.base import Tokenizer

# An id would give the token away as surely as its text.
_WITHHELD = {"id": -1, "token": ""}


def without_quotes(data: Row, tokenizers: list[Tokenizer]) -> Row:
    """The data with each example of loss cut down to its character, and no token named."""
    echoes = {tokenizer.name: tokenizer.aligner.echo for tokenizer in tokenizers}
    # The audit takes some of its examples from the rows, so it gets the same replacements.
    replacements: dict[tuple[str, str, str], Row] = {}
    rows = []
    for row in data["rows"]:
        name, examples = row["tokenizer"], {}
        for cause, example in row["loss_examples"].items():
            alone = {"text": example["char"], "decoded": echoes[name](example["char"])}
            replacements[name, f"round_trip_{cause}", example["text"]] = alone
            examples[cause] = example | alone
        top_tokens = [top | _WITHHELD for top in row["top_tokens"]]
        rows.append(row | {"loss_examples": examples, "top_tokens": top_tokens})
    findings = [
        finding | replacements.get((finding["tokenizer"], finding["check"], finding["text"]), {})
        for finding in data["audit"]["rows"]
    ]
    return data | {"rows": rows, "audit": data["audit"] | {"rows": findings}}
