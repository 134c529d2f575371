"""Captions and borders, in the pooling codec's statistics.

They are added after the haze, so their black is true black. A network that has seen none takes the photo for clear.
"""

import numpy as np

from emb3dm.training.objective import Example

BORDER_SHARE, WHITE_BORDER_SHARE = 0.5, 0.15


def two_tones(dark: float, bright: float, share: float) -> np.ndarray:
    """The statistics of a grey cell of which a `share` is `bright` and the rest `dark`, as latents."""
    mean, spread = dark + share * (bright - dark), (bright - dark) * (share * (1 - share)) ** 0.5
    return np.repeat([mean, spread, dark, bright], 3)


def span(side: int, start: float, length: float) -> np.ndarray:
    """How much of each cell in a line lies in a stretch of it."""
    return np.diff(np.arange(side + 1).clip(start, start + length))


def overlay(channels: int, side: int, share: float, rng: np.random.Generator) -> Example:
    """For a `share` of crops, a caption or a border: its `ink`, and how much of each cell is `inked`."""
    ink, inked = two_tones(-1, -1, 0), np.zeros((side, side))
    if (chance := rng.random()) < share * BORDER_SHARE:
        if rng.random() < WHITE_BORDER_SHARE:
            ink = two_tones(1, 1, 0)
        margins = side * rng.uniform(0.1, 0.4) ** 2 * (rng.random((2, 2)) < 0.5)
        inked = 1 - np.outer(*(span(side, before, side - before - after) for before, after in margins))
    elif chance < share:
        ink = two_tones(max(rng.uniform(-1.3, -0.7), -1), rng.uniform(0.4, 1), rng.uniform(0.1, 0.8))
        sizes = side * rng.uniform((0.02, 0.05), (0.08, 0.5))
        inked = np.outer(*(span(side, rng.uniform(0, side - size), size) for size in sizes)) * rng.uniform(0.3, 1)
    return {"ink": ink[:channels, None, None], "inked": inked[None]}
