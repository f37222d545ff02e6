"""What a model's folder says about its tokenizer, beside the tokenizer's own file."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Config:
    """It is empty for a file that is named alone, unless the file holds these facts itself."""

    special_tokens: Mapping[str, str] = field(default_factory=dict)
    """The named special tokens by role, such as `{"eos_token": "<|im_end|>"}`."""
    stop_ids: tuple[int, ...] = ()
    """Every id that some config names as the end of a sequence."""
    chat_templates: Mapping[str, str] = field(default_factory=dict)
    """Jinja source by name. The usual template is named `default`."""
    context_length: int | None = None
    """The most tokens that the model takes."""
    files: Mapping[str, bytes] = field(default_factory=dict, repr=False)
    """The side files that these facts come from, by name, so that a writer can carry them."""
