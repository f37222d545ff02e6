"""tokenizer.json version 2.0, restated as version 1.0, which both `tokenizers` lines read."""

from dataclasses import replace
from typing import Any

from tokwright.core.data import Json
from tokwright.core.errors import TokwrightError
from tokwright.tokenizer.model.patterns import PATTERNS, to_oniguruma
from tokwright.tokenizer.model.pipeline import (
    BYTE_LEVEL,
    AddedToken,
    Pipeline,
    sequence,
    split_step,
)


def downgrade(pipeline: Pipeline, piece_normalizer: Json | None, byte_level: bool) -> Pipeline:
    splits = [_step(step, "pre_tokenizer") for step in pipeline.pre_tokenizers]
    return replace(
        pipeline,
        normalizers=tuple(_step(step, "normalizer") for step in pipeline.normalizers),
        pre_tokenizers=tuple(_pre_tokenizers(splits, piece_normalizer, byte_level)),
        decoder=sequence("decoder", tuple(_step(step, "decoder") for step in pipeline.decoders)),
        post_processor=_template(pipeline.post_processor, pipeline.added_tokens),
    )


def _step(step: Json, stage: str) -> Json:
    if step["type"] == "ByteLevel" and stage == "decoder":
        return BYTE_LEVEL | step
    if isinstance(regex := step.get("pattern", {}).get("Regex"), dict):
        respell = str if regex.get("syntax") == "oniguruma" else to_oniguruma
        return step | {"pattern": {"Regex": respell(regex["pattern"])}}
    return step


def _pre_tokenizers(
    splits: list[Json], piece_normalizer: Json | None, byte_level: bool
) -> list[Json]:
    match piece_normalizer:
        case None:
            return [*splits, BYTE_LEVEL] if byte_level else splits
        case {"type": "PrefixSpace"} if byte_level and splits in (
            [],
            [split_step(PATTERNS["gpt2"])],
        ):
            return [BYTE_LEVEL | {"add_prefix_space": True, "use_regex": bool(splits)}]
        case {"type": "Metaspace", "replacement": marker, "prepend": scheme}:
            at_marker = {"pattern": {"String": marker}, "behavior": "MergedWithNext"}
            split = splits[:1] == [{"type": "Split", "invert": False} | at_marker]
            metaspace = {"replacement": marker, "prepend_scheme": scheme, "split": split}
            rest = _pre_tokenizers(splits[split:], None, byte_level)
            if piece_normalizer.get("whitespace_match") != "any_unicode":
                return [{"type": "Metaspace"} | metaspace, *rest]
            if split and scheme == "always":
                return [{"type": "WhitespaceSplit"}, {"type": "Metaspace"} | metaspace, *rest]
    raise TokwrightError("its piece_normalizer has no equivalent in tokenizer.json version 1.0")


def _template(processor: Json | None, added: tuple[AddedToken, ...]) -> Json | None:
    if processor is None or processor["type"] != "TemplateProcessing":
        return processor
    names = {token.id: token.content for token in added}
    specials: Json = {}

    def restate(parts: list[Json]) -> list[Json]:
        restated: list[Any] = []
        for part in parts:
            type_id = part.get("type_id", 0)
            if "seq" in part:
                restated.append({"Sequence": {"id": part["seq"], "type_id": type_id}})
            for token_id in part.get("ids", []):
                name = names.get(token_id, str(token_id))
                specials[name] = {"id": name, "ids": [token_id], "tokens": [name]}
                restated.append({"SpecialToken": {"id": name, "type_id": type_id}})
        return restated

    templates = {key: restate(processor[key]) for key in ("single", "pair")}
    return {"type": "TemplateProcessing", **templates, "special_tokens": specials}
