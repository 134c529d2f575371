"""Making a codec from parameters, and describing one so that it can be rebuilt."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from emb3dm.codecs.base import Codec
from emb3dm.codecs.pool import PoolCodec
from emb3dm.codecs.pretrained import PretrainedCodec
from emb3dm.codecs.vqgan import VQGAN
from emb3dm.config.schema import CodecDesign
from emb3dm.weights import load_module, save_module

KINDS: dict[str, Callable[..., Codec]] = {"pool": PoolCodec, "vqgan": VQGAN, "pretrained": PretrainedCodec}


def new_codec(config: CodecDesign) -> Codec:
    codec: Codec
    if config.kind == "pool":
        codec = PoolCodec(config.factor, config.extremes)
    elif config.kind == "vqgan":
        codec = VQGAN(
            config.factor, config.channels, config.width, config.codebook_size, config.groups, config.extremes
        )
    else:
        codec = PretrainedCodec.fetch(str(config.source), config.subfolder)
    codec.working_size = config.working_size
    return codec


def describe(codec: Codec) -> dict[str, Any]:
    kind = next(kind for kind, maker in KINDS.items() if type(codec) is maker)
    return {"kind": kind, "working_size": codec.working_size, "design": codec.design()}


def rebuild(description: dict[str, Any]) -> Codec:
    """An untrained codec of the described design. Nothing is downloaded."""
    codec = KINDS[description["kind"]](**description["design"])
    codec.working_size = description["working_size"]
    return codec


def save_codec(folder: Path, codec: Codec) -> None:
    save_module(folder, codec, describe(codec))


def load_codec(folder: Path) -> Codec:
    return load_module(folder, rebuild)
