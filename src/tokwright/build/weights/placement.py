"""Which of a model's tensors are indexed by token.

A shape alone does not tell: a model may have as many positions, or as wide a layer, as it has
tokens. So a tensor of the vocabulary's size must be known by its name, either as one that tokens
index or as one that they do not. Any other is refused.
"""

from collections.abc import Collection
from dataclasses import dataclass

import regex

from tokwright.build.weights.tensors import FLOATS, INTEGERS, Tensor
from tokwright.core.errors import TokwrightError
from tokwright.tokenizer.model.vocabulary import Vocabulary


def _modules(*names: str) -> regex.Pattern[str]:
    """Matches the tensors that belong directly to a module of one of these names."""
    return regex.compile(rf"(.*\.)?({'|'.join(names)})(\.(?P<part>\w+))?")


# These names always mean a token's row, so a tensor of another shape under them is refused.
_INPUTS = (
    *("embed_tokens", "word_embeddings?", "wte", "shared", "tok_embeddings", "embed_in"),
    *("token_embedding", "tokens_embed", "text_embed_tokens"),
)
_HEADS = ("lm_head", "embed_out", "vocab_projector", "generator_lm_head", "lm_loss")
_CERTAIN = _modules(*_INPUTS, *_HEADS, "embed_tokens_per_layer")
# Models use the further names for other things too, so they count only with the right shape.
_INPUT = _modules(*_INPUTS, "embeddings?", "embed", "w", "input_embeds_layer")
_HEAD = _modules(
    *_HEADS,
    *("decoder", "head", "predictions", "proj_out", "output", "output_projection", "output_layer"),
    *(r"pred_layer\.proj", r"lm_head\.(linear|out_proj)", "text_lm_head"),
)
_FURTHER = _modules("embed_tokens_per_layer", r"value_embed(s|dings)(\.\d+)?", "tid2eid")
_LOGITS_BIAS = _modules("final_logits_bias")

_PLACES = regex.compile(r"position|\bwpe\b|pos_emb|token_type|rel_emb|relative_attention")
_IN_A_LAYER = regex.compile(
    r"\.\d+\.(.*[._])?(self)?(att(n|ention)|mlp|ffn?|feed_forward|intermediate|output\.dense|fc\d"
    r"|DenseReluDense|mixer|experts|\w*norm|ln)(?![a-z]).*(weight|bias|scale|zeros|proj)",
    regex.IGNORECASE,
)
_OF_TOKENS = regex.compile(r"emb|head|vocab|token|logit")


@dataclass(frozen=True)
class Placement:
    rows: int
    """How many tokens the model has room for. It is often more than the tokenizer has."""
    axes: dict[str, int]
    """For each tensor that tokens index, the axis along which they do."""


def is_embedding_or_head(name: str) -> bool:
    return bool(_INPUT.fullmatch(name) or _HEAD.fullmatch(name))


def input_embedding(tensors: Collection[Tensor], vocabulary: Vocabulary) -> Tensor:
    """The table that turns ids into vectors. Added tokens at the end may lack a row in it."""
    tables = [t for t in tensors if _INPUT.fullmatch(t.name) and len(t.shape) == 2]
    if not tables:
        _refuse_quantised(tensors)
        raise TokwrightError("none of its tensors has a name that is known for token embeddings")
    table = max(tables, key=lambda t: (bool(_CERTAIN.fullmatch(t.name)), t.shape[0]))
    _refuse_quantised([t for t in tensors if _module_of(t) == _module_of(table)])
    needed = int(vocabulary.ordinary_ids.max(initial=0)) + 1
    if table.shape[0] < needed:
        raise TokwrightError(
            f"the weights are not this tokenizer's: {table.name} has {table.shape[0]:,} rows, "
            f"and the tokenizer needs {needed:,}"
        )
    return table


def output_embedding(tensors: Collection[Tensor], rows: int) -> Tensor | None:
    """The table that turns vectors into logits, if one is stored."""
    heads = [t for t in tensors if _HEAD.fullmatch(t.name) and t.shape[:-1] == (rows,)]
    return heads[0] if heads else None


def place(tensors: Collection[Tensor], vocabulary: Vocabulary) -> Placement:
    rows, width = input_embedding(tensors, vocabulary).shape
    _refuse_quantised(tensors)
    sizes, axes = {rows, len(vocabulary.tokens)}, {}
    for tensor in tensors:
        if (axis := _token_axis(tensor, rows)) is not None:
            if tensor.dtype not in FLOATS | INTEGERS:
                raise _quantised(tensor)
            axes[tensor.name] = axis
        elif _CERTAIN.fullmatch(tensor.name):
            raise unplaced(tensor, f"its name says that tokens index it, but not all {rows:,} do")
        elif sizes.intersection(tensor.shape) - {width} and not _is_by_chance(tensor.name):
            raise unplaced(tensor, "it has the vocabulary's size, and its name is not a known one")
    return Placement(rows, axes)


def unplaced(tensor: Tensor, reason: str) -> TokwrightError:
    fault = f"the tensor {tensor.name} of shape {list(tensor.shape)} cannot be placed: {reason}"
    return TokwrightError(fault, "leave out --weights, and apply changes.json to it yourself")


def _token_axis(tensor: Tensor, rows: int) -> int | None:
    name, shape = tensor.name, tensor.shape
    if _LOGITS_BIAS.fullmatch(name) and shape == (1, rows):
        return 1
    known = _INPUT.fullmatch(name) or _HEAD.fullmatch(name) or _FURTHER.fullmatch(name)
    is_plain = known and known["part"] in (None, "weight", "bias")
    return 0 if is_plain and shape[:1] == (rows,) else None


def _is_by_chance(name: str) -> bool:
    """Whether this is a table of positions, or a part of one of the model's layers."""
    return bool(_PLACES.search(name) or (_IN_A_LAYER.search(name) and not _OF_TOKENS.search(name)))


def _module_of(tensor: Tensor) -> str:
    return tensor.name.rpartition(".")[0]


def _refuse_quantised(tensors: Collection[Tensor]) -> None:
    """Quantised layers are copied as they are, but packed or scaled rows cannot be averaged."""
    for tensor in tensors:
        if not (match := _CERTAIN.fullmatch(tensor.name)):
            continue
        is_packed = regex.search(r"^q|scale|zero|pack|SCB|absmax|biases", match["part"] or "")
        if is_packed or tensor.dtype not in FLOATS:
            raise _quantised(tensor)


def _quantised(tensor: Tensor) -> TokwrightError:
    return TokwrightError(
        f"its embeddings or its head are quantised ({tensor.name} is {tensor.dtype})",
        "use the model from before quantisation, and quantise the result",
    )
