import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from emb3dm.config.params import preset
from emb3dm.config.schema import Network
from emb3dm.nn.predictor import Predictor
from emb3dm.nn.unet import Upsample
from tests.helpers import randomised

networks = st.builds(
    Network,
    width=st.sampled_from([3, 8]),
    multipliers=st.lists(st.integers(1, 3), min_size=1, max_size=3),
    blocks=st.integers(1, 2),
    decoder_blocks=st.integers(1, 4),
    attention=st.booleans(),
    norm=st.sampled_from(["none", "group"]),
    global_context=st.booleans(),
    whiten=st.booleans(),
    head=st.sampled_from(["affine", "direct"]),
)


@given(networks, st.integers(1, 19), st.integers(1, 19), st.booleans())
def test_any_network_takes_any_size(config, height, width, bidirectional):
    predicted = randomised(Predictor(config, 3, 1000, bidirectional))(
        torch.randn(2, 2, 3, height, width), torch.tensor([[1000.0, 0], [3, 70]])
    )
    assert predicted.shape == (2, 1 + bidirectional, 3, height, width) and predicted.isfinite().all()


def test_group_norm_takes_one_photo_of_one_latent():
    predictor = randomised(Predictor(Network(width=8, norm="group"), 3, 1000, False))
    assert predictor(torch.randn(1, 2, 3, 1, 1), torch.tensor([[1000.0, 0]])).isfinite().all()


@pytest.mark.parametrize(("direction", "side", "steps"), [("dehaze", 0, [400.0, 0]), ("haze", 1, [0, 400.0])])
def test_a_direction_holds_the_known_image_at_timestep_zero(direction, side, steps):
    predictor = randomised(Predictor(Network(width=4), 3, 1000, True))
    state, known = torch.randn(2, 1, 3, 8, 8)
    states = torch.stack([known, state] if side else [state, known], 1)
    expected = predictor(states, torch.tensor([steps]))[:, side]
    torch.testing.assert_close(predictor.towards(direction)(state, known, 400), expected)
    assert not torch.allclose(predictor.towards(direction)(state, known, 900), expected)


def test_the_paper_network_is_near_the_size_of_bbdms():
    with torch.device("meta"):
        predictor = Predictor(preset("paper").network, 3, 1000, True, folded=True)
    assert sum(weight.numel() for weight in predictor.parameters()) == pytest.approx(237e6, rel=0.01)


def test_upsampling_has_the_true_gradient():
    features = torch.rand(2, 3, 3, 4, dtype=torch.float64, requires_grad=True)
    assert torch.autograd.gradcheck(lambda values: Upsample.apply(values, 5, 8), features)
