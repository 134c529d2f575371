"""Covering a length with overlapping windows."""


def window_starts(length: int, window: int, stride: int) -> list[int]:
    """Offsets every `stride`, and a last one flush with the far edge."""
    last = max(length - window, 0)
    return [*range(0, last, stride), last]
