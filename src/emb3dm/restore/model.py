"""A complete model: the codec, the networks and the settings to run them with."""

from pathlib import Path
from typing import Any

from torch import nn

from emb3dm.codecs import catalog
from emb3dm.codecs.base import Codec
from emb3dm.config.schema import Bridge, Restore
from emb3dm.errors import UserError
from emb3dm.nn import saved
from emb3dm.nn.predictor import Direction, Predictor
from emb3dm.weights import load_module, save_module


class Model(nn.Module):
    """Stage 1 makes haze. It also dehazes, unless there is a stage 2."""

    def __init__(
        self, codec: Codec, bridge: Bridge, restore: Restore, stage1: Predictor, stage2: Predictor | None = None
    ) -> None:
        super().__init__()
        self.codec, self.bridge, self.restore = codec, bridge, restore
        self.stage1, self.stage2 = stage1, stage2

    def predictor(self, direction: Direction) -> Predictor:
        return self.stage2 if direction == "dehaze" and self.stage2 is not None else self.stage1

    def save(self, folder: Path) -> None:
        config = {
            "codec": catalog.describe(self.codec),
            "bridge": self.bridge.model_dump(),
            "restore": self.restore.model_dump(),
            "stages": [saved.describe(stage) for stage in (self.stage1, self.stage2) if stage is not None],
        }
        save_module(folder, self, config)

    @classmethod
    def load(cls, folder: Path) -> "Model":
        def build(config: dict[str, Any]) -> Model:
            if "stages" not in config:
                raise UserError(f"{folder} holds only part of a model: a workspace's whole one is artifacts/model")
            settings = Bridge.model_validate(config["bridge"]), Restore.model_validate(config["restore"])
            return cls(catalog.rebuild(config["codec"]), *settings, *map(saved.rebuild, config["stages"]))

        return load_module(folder, build)
