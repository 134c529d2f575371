"""Importing large packages quickly, in processes that are emb3dm's own."""

import atexit
import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def kept_for_good() -> Iterator[None]:
    """Hide the objects made so far from the garbage collector, which would spend a quarter of a short run on them."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
        if "triton" in sys.modules:  # at exit, it prints each of its objects that was not collected as a leak
            atexit.register(gc.unfreeze)
