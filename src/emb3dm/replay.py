"""CUDA graphs. A small network's kernels take less time to run than Python takes to launch them."""

import threading
from collections.abc import Callable, Hashable
from typing import NamedTuple

import torch
from torch import Tensor

MOST_RECORDINGS = 16

_lock = threading.Lock()
"""A recording has one set of buffers, and a process can make only one at a time."""


class Recording(NamedTuple):
    graph: torch.cuda.CUDAGraph
    inputs: dict[str, Tensor]
    output: Tensor


class Replayer:
    """Runs work that comes a second time as it is, records its kernels, and from then on replays those."""

    def __init__(self) -> None:
        self.seen: set[Hashable] = set()
        self.recordings: dict[Hashable, Recording] = {}
        self.memory, self.finished = torch.cuda.graph_pool_handle(), torch.cuda.Event()

    def __call__(self, work: Callable[..., Tensor], key: Hashable, /, **inputs: Tensor) -> Tensor:
        """`work(**inputs)`. It must not wait for the GPU, and `key` must name every Python value that it reads."""
        key = key, *(value.shape for value in inputs.values())
        with _lock, torch.cuda.device(next(iter(inputs.values())).device):
            if recording := self.recordings.get(key):
                return self._replay(recording, inputs)
            # This also sets up the thread's libraries and an optimiser's state, which a recording cannot.
            result = work(**inputs)
            if key in self.seen and len(self.recordings) < MOST_RECORDINGS:
                self.recordings[key] = self._record(work, inputs)
            self.seen.add(key)
            return result

    def _record(self, work: Callable[..., Tensor], inputs: dict[str, Tensor]) -> Recording:
        with torch.inference_mode(False):  # a later call outside that mode must be able to fill them
            buffers = {name: torch.empty_like(value) for name, value in inputs.items()}
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph, self.memory, torch.cuda.Stream(), capture_error_mode="thread_local"):
            return Recording(graph, buffers, work(**buffers))

    def _replay(self, recording: Recording, inputs: dict[str, Tensor]) -> Tensor:
        self.finished.wait()  # the last caller may have been on another stream
        for name, value in inputs.items():
            recording.inputs[name].copy_(value)
        recording.graph.replay()
        result = recording.output.clone()
        self.finished.record()
        return result
