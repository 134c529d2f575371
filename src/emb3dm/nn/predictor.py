"""The network that predicts a bridge's start, for one direction or both."""

from typing import Literal

import torch
from torch import Tensor, nn

from emb3dm.bridge.sampler import Predict
from emb3dm.config.schema import Network
from emb3dm.nn.exposure import Exposure
from emb3dm.nn.reader import Reader
from emb3dm.nn.unet import EMBEDDING_PER_WIDTH, UNet

Direction = Literal["dehaze", "haze"]


class Predictor(nn.Module):
    """Stage 1 (`bidirectional`) predicts both images; stage 2 predicts the clear one.

    `states` is (B, 2, C, H, W): a state on the bridge that starts at the clear latent, and one
    on the bridge that starts at the hazy latent. `steps` is (B, 2), their timesteps. A state at
    timestep 0 is that image itself, so dehazing holds the second at 0, and hazing the first.
    """

    exposure: Exposure | None = None
    """That of its training pairs, if their latents show it."""

    def __init__(
        self,
        config: Network,
        channels: int,
        timesteps: int,
        bidirectional: bool,
        folded: bool = False,
        has_extremes: bool = False,
    ) -> None:
        super().__init__()
        self.config, self.channels, self.timesteps = config, channels, timesteps
        self.sides = 2 if bidirectional else 1
        self.affine = config.head == "affine"
        outputs = self.sides * channels * (2 if self.affine else 1)
        self.has_extremes = has_extremes
        self.reader = Reader(channels, has_extremes, EMBEDDING_PER_WIDTH * config.width) if config.whiten else None
        self.unet = UNet(config, self.reader.outputs if self.reader else 2 * channels, outputs, self.sides, folded)

    def forward(self, states: Tensor, steps: Tensor) -> Tensor:
        """The predicted starts, (B, sides, C, H, W)."""
        dtype = next(self.parameters()).dtype
        features, context = self.reader(states, steps) if self.reader else (states.flatten(1, 2), 0.0)
        features = features.to(dtype).contiguous(memory_format=torch.channels_last)
        times = (steps[:, : self.sides] / self.timesteps).to(dtype)
        output: Tensor = self.unet(features, times, context).to(states.dtype).unflatten(1, (self.sides, -1))
        if not self.affine:
            return output
        # Haze is locally affine: each image is the other one, with a gain and an offset.
        gain, offset = output.chunk(2, 2)
        return torch.addcmul(offset, states.flip(1)[:, : self.sides], 1 + gain)

    def towards(self, direction: Direction) -> Predict:
        """One direction, in the form that the sampler calls."""
        side = 0 if direction == "dehaze" else 1

        def predict(state: Tensor, end: Tensor, step: int) -> Tensor:
            steps = end.new_zeros(len(end), 2)
            steps[:, side] = step
            start: Tensor = self(torch.stack([end, state] if side else [state, end], 1), steps)[:, side]
            return start

        return predict
