"""Loading a peer's network, which stays outside this repository."""

from pkgutil import resolve_name

from torch import Tensor, nn
from torch.nn import functional as F

MULTIPLE = 16


class Peer(nn.Module):
    """`name` is `module:function`, on PYTHONPATH. It makes a network for (B, 3, H, W) images in [-1, 1]."""

    def __init__(self, name: str) -> None:
        super().__init__()
        self.network = resolve_name(name)()

    def forward(self, hazy: Tensor) -> Tensor:
        """Images in [0, 1], of any size."""
        height, width = hazy.shape[2:]
        padded = F.pad(hazy * 2 - 1, (0, -width % MULTIPLE, 0, -height % MULTIPLE), mode="reflect")
        clear: Tensor = self.network(padded)[..., :height, :width]
        return (clear + 1) / 2
