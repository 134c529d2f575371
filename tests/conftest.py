import os

import pytest
from hypothesis import settings

from tests.helpers import hazed, run_stages, save, scene, tiny, write_pairs

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")

# Nothing here may reach a developer's own servers.
for name in [name for name in os.environ if name.startswith(("AWS_", "MLFLOW_TRACKING"))]:
    del os.environ[name]
os.environ.update(AWS_EC2_METADATA_DISABLED="true", MLFLOW_ALLOW_PICKLE_DESERIALIZATION="false")


@pytest.fixture(scope="session")
def trained(tmp_path_factory):
    """A workspace's files after `evaluate`. Tests must not change them."""
    folder = tmp_path_factory.mktemp("trained")
    write_pairs(folder / "data", range(14))
    for seed in range(3):
        save(folder / "data/unpaired/clear" / f"{seed}.png", scene(100 + seed))
        save(folder / "data/unpaired/hazy" / f"{seed}.png", hazed(scene(200 + seed, 40, 70)))
    return run_stages(folder, tiny())


@pytest.fixture(scope="session")
def model(trained):
    return trained / "artifacts/model"


@pytest.fixture(scope="session")
def cache(trained):
    from emb3dm.data.cache import LatentCache

    return LatentCache(trained / "artifacts/latents")


@pytest.fixture(scope="session")
def metric_weights(tmp_path_factory):
    """Files in the formats of NIQE's and MUSIQ's weights, with arbitrary values."""
    import numpy as np
    import pyiqa
    import scipy.io
    import torch

    folder = tmp_path_factory.mktemp("weights")
    scipy.io.savemat(folder / "niqe.mat", {"mu_prisparam": np.ones((1, 36)), "cov_prisparam": np.eye(36)})
    torch.manual_seed(0)
    torch.save(pyiqa.create_metric("musiq", pretrained=False, device="cpu").net.state_dict(), folder / "musiq.pth")
    return {"niqe_weights": str(folder / "niqe.mat"), "musiq_weights": str(folder / "musiq.pth")}
