import numpy as np
import onnx
import onnxruntime
import pytest
import torch

from emb3dm import Dehazer
from emb3dm.codecs.catalog import new_codec
from emb3dm.config.params import preset
from emb3dm.errors import UserError
from emb3dm.nn.exposure import Exposure, airlight
from emb3dm.nn.predictor import Predictor
from emb3dm.restore.export import OPSET, SHRINK, export
from emb3dm.restore.model import Model
from tests.helpers import ROOT, hazed, randomised, scene, tiny


def untrained(params):
    torch.manual_seed(0)
    codec = new_codec(params.codec)
    network = Predictor(params.network, codec.channels, 1000, True, folded=True, has_extremes=codec.extremes)
    network.exposure = Exposure([0.85, 0.9, 0.9], [0.9, 0.95, 1]) if codec.statistics else None
    return Model(codec, params.bridge, params.restore, randomised(network, 0.03))


def differences(file, dehazer, *sizes):
    session = onnxruntime.InferenceSession(file)
    for height, width in sizes:
        grain = np.random.default_rng(0).integers(0, 40, (height, width, 3), np.uint8)
        hazy = hazed(scene(1, height, width) // 2 + grain)
        hazy[: height // 3] = 190  # a smooth sky, dim enough to be brightened
        [clear] = session.run(["clear"], {"hazy": hazy})
        assert (clear.dtype, clear.shape) == (np.uint8, hazy.shape)
        yield np.abs(clear.astype(int) - dehazer(hazy))


def resized_by_onnx_runtime(pixels, _):
    graph = onnx.parser.parse_graph(SHRINK.format(side=480, factor=12))
    model = onnx.helper.make_model_gen_version(graph, opset_imports=[onnx.helper.make_opsetid("", OPSET)])
    [small] = onnxruntime.InferenceSession(model.SerializeToString()).run(["small"], {"hazy": pixels.numpy()})
    return torch.from_numpy(small)


@pytest.mark.parametrize("whiten", ["false", "true"])
def test_the_fast_preset_agrees_within_one_grey_level_at_any_size(command, tmp_path, monkeypatch, whiten):
    """The two libraries round a few resized pixels differently, which whitening amplifies. So there both get one's."""
    untrained(preset("fast", [f"network.whiten={whiten}"])).save(tmp_path / "model")
    assert command("export", "--model", "model", "--out", "out/model.onnx")[0] == 0
    [file] = (tmp_path / "out").iterdir()
    if whiten == "true":
        monkeypatch.setattr("emb3dm.restore.dehazer.to_batch", resized_by_onnx_runtime)
    sizes = [(1, 1), (33, 47), (448, 448), (1081, 1919), (3, 5000), (700, 2)]
    assert max(each.max() for each in differences(file, Dehazer.load("model", "cpu"), *sizes)) <= 1
    assert str(ROOT).encode() not in file.read_bytes()


def test_onnx_runtime_reads_the_airlight_from_the_same_cells():
    class Airlight(torch.nn.Module):
        def forward(self, latents):
            return airlight(latents)[0]

    torch.manual_seed(0)
    free = {2: torch.export.Dim.DYNAMIC, 3: torch.export.Dim.DYNAMIC}
    program = torch.onnx.export(Airlight().eval(), (torch.rand(1, 6, 8, 9),), dynamic_shapes=(free,), verbose=False)
    for side in range(2, 64):
        latents = torch.rand(1, 6, side, 70 - side)
        torch.testing.assert_close(program(latents)[0], airlight(latents)[0])


def test_a_vqgan_with_two_steps_exports_too(tmp_path):
    dehazer = Dehazer(untrained(tiny("codec.kind=vqgan", "codec.training.steps=1", "restore.steps=2")), "cpu")
    export(dehazer, tmp_path / "model.onnx")
    assert all(each.mean() < 1 for each in differences(tmp_path / "model.onnx", dehazer, (48, 48), (90, 61)))


def test_what_cannot_be_exported_names_its_setting(model, tmp_path):
    with pytest.raises(UserError, match=r"a restore\.window"):
        export(Dehazer.load(model).changed(window=16), tmp_path / "model.onnx")
