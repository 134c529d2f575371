import tracemalloc

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from emb3dm.codecs.pool import PoolCodec
from emb3dm.config.schema import CacheLatents
from emb3dm.data.cache import LatentCache, variants
from emb3dm.data.images import write_photo
from emb3dm.data.photo import Photo
from emb3dm.data.samples import Sample, write_samples
from emb3dm.data.store import Store, write_store
from emb3dm.errors import UserError
from emb3dm.files import file_digest
from emb3dm.stages import cache_latents
from emb3dm.stages import codec as codec_stage
from tests.helpers import scene, tiny


@given(st.integers(1, 12), st.integers(1, 12), st.integers(1, 10), st.integers(0, 99))
def test_crops_are_aligned_across_the_sides(tmp_path_factory, height, width, size, seed):
    path = tmp_path_factory.mktemp("store") / "pairs"
    side = torch.arange(height * width).view(1, height, width).float()
    write_store(path, [torch.zeros(2, 1, 3, 3), torch.stack([side, side + 1000])])
    crop = Store(path).crop(np.random.default_rng(seed), size, flip=True, index=1)
    assert crop.shape == (2, 1, size, size) and np.array_equal(crop[1], crop[0] + 1000)
    assert len(np.unique(crop[0])) == min(size, height) * min(size, width)
    assert np.isin(abs(np.diff(crop, axis=2)), (0, width)).all() and np.isin(abs(np.diff(crop)), (0, 1)).all()


def test_memory_does_not_grow_with_the_store(tmp_path):
    tracemalloc.start()
    write_store(tmp_path / "large", (torch.ones(2, 3, 64, 64) for _ in range(500)))
    store, rng = Store(tmp_path / "large"), np.random.default_rng(0)
    total = sum(float(store.crop(rng, 8).mean()) for _ in range(500))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert total == 500 and peak < (tmp_path / "large.bin").stat().st_size / 20


def test_a_cut_store_is_refused(tmp_path):
    write_store(tmp_path / "cut", [torch.ones(1, 3, 4, 4)])
    (tmp_path / "cut.bin").write_bytes(b"00")
    with pytest.raises(UserError, match="incomplete"):
        Store(tmp_path / "cut")


def test_variants_differ_from_each_other_and_treat_both_sides_alike():
    image = torch.from_numpy(scene(0))
    made = list(variants([image, image], PoolCodec(4, False), CacheLatents(variants=5), 7))
    assert len({batch.numpy().tobytes() for batch in made}) == 5
    assert all(torch.equal(*batch) and batch.shape[2] % 4 == batch.shape[3] % 4 == 0 for batch in made)
    torch.testing.assert_close(made[0][0].permute(1, 2, 0), image / 255)


def test_variants_are_rescaled_only_when_asked():
    codec, image = PoolCodec(4, extremes=False), torch.from_numpy(scene(0))
    codec.working_size = 200
    for max_zoom in (1, 2):
        made = variants([image], codec, CacheLatents(variants=12, max_zoom=max_zoom), 0)
        zooms = [batch[0, 0].numel() ** 0.5 / 200 for batch in made]
        assert 0.97 / max_zoom < min(zooms) <= max(zooms) < 1.03 * max_zoom
        assert (np.ptp(zooms) > 0.5) == (max_zoom > 1)


def test_pairs_that_share_a_clear_image_are_one_scene(tmp_path):
    for number in range(5):
        write_photo(tmp_path / f"{number}.png", Photo(torch.from_numpy(scene(number))))
    rows = [
        ("paired", 0, 1),
        ("paired", 0, 2),
        ("unpaired", 0, ""),
        ("unpaired", 3, ""),
        ("unpaired", "", 2),
        ("val", 4, 1),
    ]
    names = {number: f"{number}.png" for number in range(5)} | {"": ""}
    hashes = {number: name and file_digest(tmp_path / name) for number, name in names.items()}
    samples = [Sample(split, "", names[hazy], names[clear], hashes[hazy], hashes[clear]) for split, clear, hazy in rows]
    write_samples(table := tmp_path / "training.csv", samples)
    codec_stage.run(tiny().codec, training_set=table, data=tmp_path, codec=tmp_path / "codec")
    cache_latents.run(CacheLatents(), training_set=table, codec=tmp_path / "codec", data=tmp_path, latents=tmp_path)
    assert LatentCache(tmp_path).scenes == 2
