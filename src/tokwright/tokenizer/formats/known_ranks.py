"""The patterns and special tokens that the makers of well-known rank files use with them."""

from collections.abc import Callable
from typing import NamedTuple


class Known(NamedTuple):
    pattern: str
    specials: Callable[[], dict[str, int]]
    nfc: bool = False


def _numbered(first_id: int, names: list[str]) -> dict[str, int]:
    return {f"<|{name}|>": token_id for token_id, name in enumerate(names, first_id)}


def _reserved(start: int, stop: int, kind: str = "") -> list[str]:
    return [f"{kind}reserved_special_token_{i}" for i in range(start, stop)]


def _gpt2() -> dict[str, int]:
    return _numbered(50256, ["endoftext"])


def _cl100k() -> dict[str, int]:
    names = ["endoftext", "fim_prefix", "fim_middle", "fim_suffix"]
    return _numbered(100257, names) | _numbered(100276, ["endofprompt"])


def _o200k() -> dict[str, int]:
    return _numbered(199999, ["endoftext"]) | _numbered(200018, ["endofprompt"])


def _llama3() -> dict[str, int]:
    names = ["begin_of_text", "end_of_text", *_reserved(0, 2), "finetune_right_pad_id", "step_id"]
    names += ["start_header_id", "end_header_id", "eom_id", "eot_id", "python_tag", "image"]
    return _numbered(128000, names + _reserved(2, 246))


def _llama4() -> dict[str, int]:
    text, vision = "text_post_train_", "vision_"
    names = ["begin_of_text", "end_of_text", "fim_prefix", "fim_middle", "fim_suffix"]
    names += ["header_start", "header_end", "eom", "eot", "step", *_reserved(0, 6, text)]
    names += ["python_start", "python_end", "finetune_right_pad", *_reserved(8, 69, text)]
    names += ["image_start", "image_end", *_reserved(0, 2, vision)]
    names += ["tile_x_separator", "tile_y_separator", *_reserved(2, 6, vision)]
    names += ["image", *_reserved(6, 7, vision), "patch", *_reserved(7, 1048, vision)]
    names += [*_reserved(0, 8, "reasoning_"), "reasoning_thinking_start", "reasoning_thinking_end"]
    return _numbered(200000, names + _reserved(0, 2048 - len(names)))


def _qwen() -> dict[str, int]:
    return _numbered(
        151643, ["endoftext", "im_start", "im_end", *(f"extra_{i}" for i in range(205))]
    )


# By the start of the file's SHA-256.
KNOWN_RANKS = {
    "306cd27f03c1a714": Known("gpt2", _gpt2),  # r50k_base
    "94b5ca7dff4d0076": Known("gpt2", _gpt2),  # p50k_base
    "223921b76ee99bde": Known("cl100k", _cl100k),
    "446a9538cb6c348e": Known("o200k", _o200k),
    "82e9d31979e92ab9": Known("llama3", _llama3),
    "d0bdbaf59b0762c8": Known("llama4", _llama4),
    "b2b1b8dfb5cc5f02": Known("qwen", _qwen, nfc=True),
}
