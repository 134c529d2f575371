import sys

import pytest
import torch
from safetensors.torch import load_file, save_file

from emb3dm.codecs.catalog import load_codec, new_codec, save_codec
from emb3dm.config.presets import LDM_VQ_F4
from emb3dm.config.schema import CodecDesign, CodecTraining
from emb3dm.data.pixels import to_batch
from emb3dm.data.store import Store, write_store
from emb3dm.errors import UserError
from emb3dm.training.autoencoding import CodecObjective
from emb3dm.training.loop import train
from tests.helpers import save_autoencoder, scene, shell


@pytest.fixture(params=["pool", "vqgan", "VQModel", "AutoencoderKL"])
def codec(request, tmp_path):
    torch.manual_seed(0)
    if request.param in ("pool", "vqgan"):
        return new_codec(CodecDesign(kind=request.param, factor=4, width=8, codebook_size=64))
    save_autoencoder(tmp_path / "source/vae", request.param)
    return new_codec(CodecDesign(kind="pretrained", source=str(tmp_path / "source"), subfolder="vae"))


@torch.no_grad()
def test_every_codec_has_the_same_interface_and_survives_saving(codec, tmp_path):
    images = torch.rand(2, 3, 16, 24)
    latents = codec.encode(images)
    assert latents.shape == (2, codec.channels, 4, 6) and codec.factor == 4
    assert codec.decode(latents).shape == images.shape and codec.moments(latents).spread.shape == (2, 3, 4, 6)
    save_codec(tmp_path / "saved", codec)
    loaded = load_codec(tmp_path / "saved")
    torch.testing.assert_close(loaded.decode(loaded.encode(images)), codec.decode(latents))
    assert str(tmp_path) not in (tmp_path / "saved/config.json").read_text()
    if codec.statistics:
        torch.testing.assert_close(codec.encode(images.flip(3)), latents.flip(3))


@pytest.mark.parametrize("codec", ["vqgan", "VQModel", "AutoencoderKL"], indirect=True)
def test_training_improves_the_round_trip_and_trains_every_part(codec, tmp_path):
    write_store(tmp_path / "images", (to_batch(torch.from_numpy(scene(seed))) for seed in range(4)))
    images = Store(tmp_path / "images")
    config = CodecTraining(steps=40, crop=4, batch_size=4, validate_every=10, learning_rate=3e-3)
    objective = CodecObjective(codec, config, images, images)
    before = {name: weight.clone() for name, weight in objective.named_parameters()}
    with torch.no_grad():
        untrained = objective.validate(codec, torch.device("cpu"))
    assert max(score for *_, score in train("codec", objective, config)) > untrained + 0.5
    moved = {name for name, weight in objective.named_parameters() if (weight.cpu() - before[name]).abs().max() > 5e-3}
    for part in ("encoder", "decoder", "discriminator", "codebook", "quantize"):
        assert any(part in name for name in moved) == any(part in name for name in before)


def test_the_discriminator_changes_the_gradient_and_not_the_loss_that_divergence_is_judged_by(tmp_path):
    write_store(tmp_path / "images", [to_batch(torch.from_numpy(scene(0)))])
    images, codec = Store(tmp_path / "images"), new_codec(CodecDesign(kind="vqgan", codebook_size=16))
    objective = CodecObjective(codec, CodecTraining(crop=4, adversarial_weight=1.0), images, images)
    batch, losses = objective.batch(0, 0, range(2)), []
    for step in (0, 1):
        objective.begin(step, 2, codec)
        losses.append(objective(batch))
    plain, contested = (torch.autograd.grad(loss, list(codec.decoder.parameters())) for loss in losses)
    assert losses[0] == losses[1] and not all(map(torch.equal, plain, contested))


@torch.no_grad()
def test_a_vqgan_quantises_to_the_nearest_code_when_it_decodes():
    codec = new_codec(CodecDesign(kind="vqgan", codebook_size=16))
    latents = torch.randn(1, 15, 5, 5)
    groups, quantised = (values.view(5, 3, 25).mT for values in (latents, codec.quantise(latents).contiguous()))
    for vectors, chosen, codes in zip(groups, quantised, codec.codebook, strict=True):
        assert torch.equal(chosen, codes[torch.cdist(vectors, codes).argmin(1)])
    torch.testing.assert_close(codec.decode(latents), codec.decode(codec.quantise(latents)))


@torch.no_grad()
def test_a_change_too_small_to_reach_another_code_shows_only_in_unquantised_moments():
    codec = new_codec(CodecDesign(kind="vqgan", codebook_size=16))
    codes = codec.quantise(torch.randn(1, 15, 5, 5))
    rounded, exact = (codec.moments(codes + 0.002, quantise).mean for quantise in (True, False))
    assert torch.equal(rounded, codec.moments(codes).mean)
    torch.testing.assert_close(exact, rounded + 0.001)


def test_a_source_that_holds_no_autoencoder_names_the_setting(tmp_path):
    with pytest.raises(UserError, match=r"^codec\.source: there is no folder .*moved$"):
        new_codec(CodecDesign(kind="pretrained", source=str(tmp_path / "moved")))
    with pytest.raises(UserError, match=r"codec\.source"):
        new_codec(CodecDesign(kind="pretrained", source=str(tmp_path)))
    (tmp_path / "config.json").write_text('{"_class_name": "UNet2DModel"}')
    with pytest.raises(UserError, match=r"^codec\.source holds a UNet2DModel"):
        new_codec(CodecDesign(kind="pretrained", source=str(tmp_path)))


def test_a_folder_with_pickled_weights_is_refused(tmp_path):
    save_autoencoder(tmp_path, "VQModel")
    (tmp_path / "diffusion_pytorch_model.safetensors").unlink()
    torch.save({}, tmp_path / "diffusion_pytorch_model.bin")
    with pytest.raises(UserError, match="safetensors"):
        new_codec(CodecDesign(kind="pretrained", source=str(tmp_path)))


@pytest.mark.parametrize(
    ("bias", "cause"), [({}, "lacks weights"), ({"decoder.conv_out.bias": torch.zeros(5)}, "do not fit")]
)
def test_a_folder_whose_weights_do_not_fit_names_them(tmp_path, bias, cause):
    save_autoencoder(tmp_path, "AutoencoderKL")
    weights = load_file(file := tmp_path / "diffusion_pytorch_model.safetensors")
    save_file({name: value.clone() for name, value in weights.items() if name != "decoder.conv_out.bias"} | bias, file)
    with pytest.raises(UserError, match=rf"(?s){cause}.*decoder\.conv_out\.bias"):
        new_codec(CodecDesign(kind="pretrained", source=str(tmp_path)))


def test_of_the_hubs_models_only_the_papers_may_be_a_pickle(tmp_path):
    names, revision = [LDM_VQ_F4, "another/model"], "0" * 40
    for name in names:
        cached = tmp_path / f"models--{name.replace('/', '--')}"
        save_autoencoder(snapshot := cached / "snapshots" / revision, "VQModel")
        weights = snapshot / "diffusion_pytorch_model.safetensors"
        torch.save(load_file(weights), weights.with_suffix(".bin"))
        weights.unlink()
        (cached / "refs").mkdir()
        (cached / "refs/main").write_text(revision)
    script = f"""
from emb3dm.codecs.pretrained import PretrainedCodec
for name in {names}:
    print(name, "has factor", PretrainedCodec.fetch(name, None).factor)
"""
    printed = shell(sys.executable, "-c", script, status=1, HF_HUB_CACHE=str(tmp_path), HF_HUB_OFFLINE="1")
    assert f"{LDM_VQ_F4} has factor 4" in printed
    assert "'another/model' is no hub model or folder with safetensors" in printed
