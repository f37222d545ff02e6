"""The tokens of a GGUF file that llama.cpp looks for in a text, by their types or names."""

from tokwright.core.data import Json
from tokwright.tokenizer.formats.gguf_config import PREFIX
from tokwright.tokenizer.formats.gguf_splits import STRIP_MASK
from tokwright.tokenizer.model.pipeline import AddedToken

# GGUF took its token types from SentencePiece.
NORMAL, UNKNOWN, CONTROL, USER_DEFINED, UNUSED, BYTE = range(1, 7)

# These end a generation, and are control tokens whatever type the file gives them.
_ENDS = (
    "<|endoftext|> <|end_of_text|> <|eot_id|> <|eom_id|> <|im_end|> <|end|> <end_of_turn> </s> "
    "<|return|> <|call|> <|calls|> <|flush|> <EOT> _<EOT> [EOT] [EOS] <eos> <turn|> "
    "<|tool_response> <end_of_utterance> <｜end▁of▁sentence｜>"
)
# So are these, for filling in the middle, unless the file gives an id for their role.
FILL_IN = {
    "pre": "<|fim_prefix|> <fim-prefix> <fim_prefix> <｜fim▁begin｜> <PRE> ▁<PRE> <|code_prefix|> "
    "<|prefix|>",
    "suf": "<|fim_suffix|> <fim-suffix> <fim_suffix> <｜fim▁hole｜> <SUF> ▁<SUF> <|code_suffix|> "
    "<|suffix|>",
    "mid": "<|fim_middle|> <fim-middle> <fim_middle> <｜fim▁end｜> <MID> ▁<MID> <|code_middle|> "
    "<|middle|>",
    "pad": "<|fim_pad|> <fim-pad> <fim_pad> <PAD> [PAD]",
    "rep": "<|fim_repo|> <|repo_name|> <fim-repo> <REPO> <reponame>",
    "sep": "<|file_sep|>",
}
_OLDER_KEYS = {"pre": "prefix", "suf": "suffix", "mid": "middle"}
# The markers of gpt-oss are matched in any text.
_NEVER_CONTROL = ("<|channel|>", "<|message|>", "<|start|>", "<|constrain|>")


def added_tokens(metadata: Json, tokens: list[str], types: list[int]) -> tuple[AddedToken, ...]:
    by_name = _types_by_name(metadata, set(tokens))
    return tuple(
        AddedToken(id=i, content=token, special=kind != USER_DEFINED, **_stripping(metadata, token))
        for i, (token, stated) in enumerate(zip(tokens, types, strict=True))
        if (kind := by_name.get(token, stated)) in (UNKNOWN, CONTROL, USER_DEFINED)
    )


def ends_by_name(tokens: set[str]) -> set[str]:
    """Those at which llama.cpp stops generating, even if the file names none of them as EOS."""
    ends = tokens.intersection(_ENDS.split())
    if tokens & {"<|call|>", "<|calls|>"} and tokens & {"<|return|>", "<|flush|>"}:
        ends.discard("<|end|>")  # To gpt-oss it ends a message, and not the turn.
    if "<|tool_response>" in tokens:
        ends.discard("</s>")  # To Gemma 4 it is an HTML tag.
    return ends


def _types_by_name(metadata: Json, tokens: set[str]) -> dict[str, int]:
    types = {"<|end|>": USER_DEFINED, "</s>": NORMAL} | dict.fromkeys(ends_by_name(tokens), CONTROL)
    types |= dict.fromkeys(_NEVER_CONTROL, USER_DEFINED)
    for role, names in FILL_IN.items():
        keys = (f"fim_{role}", _OLDER_KEYS.get(role))
        if not any(f"{PREFIX}{key}_token_id" in metadata for key in keys):
            types |= dict.fromkeys(names.split(), CONTROL)
    return types


def _stripping(metadata: Json, token: str) -> Json:
    """GGUF has no key for the tokens that take the spaces beside them."""
    name, pre = str(metadata.get("general.name", "")).lower(), metadata.get(PREFIX + "pre")
    strips_mask = pre in STRIP_MASK
    if strips_mask or metadata.get("general.architecture") in ("nomic-bert-moe", "jina-bert-v3"):
        return {"lstrip": token == "<mask>"}
    if "phi-3" in name or "phi3" in name:
        return {"rstrip": token not in ("<unk>", "<s>", "<|endoftext|>")}
    return {"lstrip": token == "[MASK]" and "modern-bert" in name}
