import multiprocessing
import os
from functools import partial

import torch

from emb3dm.training.ahead import DRAWERS, drawn_ahead
from tests.training.test_objectives import stage1

CPU = torch.device("cpu")


def test_batches_drawn_ahead_are_those_drawn_in_turn(cache):
    draw = partial(stage1(cache).batch, 3, members=range(4))
    state = torch.get_rng_state()
    for step, batch in zip(range(7, 20), drawn_ahead(draw, 7, CPU), strict=False):
        torch.testing.assert_close(batch, draw(step), rtol=0, atol=0)
    assert torch.equal(torch.get_rng_state(), state)


def test_drawers_are_outside_the_process_group_and_end_with_their_batches():
    others = set(multiprocessing.active_children())
    batches = drawn_ahead(lambda step: {"group": torch.tensor([float(os.getpgrp() == os.getpid())])}, 0, CPU)
    assert all(next(batches)["group"] for _ in range(DRAWERS))
    assert len(set(multiprocessing.active_children()) - others) == DRAWERS
    del batches
    assert set(multiprocessing.active_children()) <= others
