"""A model as one ONNX file: an 8-bit (H, W, 3) image in, the dehazed one out.

The codec, the bridge and the fit of the gain and offset are traced from the model's own code.
The two ends, whose sizes depend on the photo's, are written in ONNX's text syntax.
"""

import logging
import warnings
from pathlib import Path

import onnx
import onnxscript  # noqa: F401 - PyTorch's exporter needs it
import torch
from torch import Tensor, nn

from emb3dm.errors import UserError
from emb3dm.files import replacing
from emb3dm.restore.dehazer import Dehazer

OPSET = 18

# `Codec.working_shape`, then `to_batch`.
SHRINK = """
shrink (uint8[height, width, 3] hazy) => (float[1, 3, rows, columns] small, uint8[1, height, width, 3] photo)
<int64[1] first = {{0}}, int64[1] one = {{1}}, int64[1] three = {{3}}, float white = {{255}},
 double least = {{1}}, double side = {{{side}}}, double factor = {{{factor}}}>
{{
    photo = Unsqueeze(hazy, first)
    size = Shape<end = 2>(hazy)
    sides = Cast<to = 11>(size)
    area = ReduceProd(sides)
    root = Sqrt(area)
    ratio = Div(side, root)
    scale = Div(ratio, factor)
    scaled = Mul(sides, scale)
    rounded = Round(scaled)
    latents = Max(rounded, least)
    pixels = Mul(latents, factor)
    working_size = Cast<to = 7>(pixels)
    shape = Concat<axis = 0>(one, working_size, three)
    resized = Resize<mode = "linear", antialias = 1>(photo, , , shape)
    planes = Transpose<perm = [0, 3, 1, 2]>(resized)
    levels = Cast<to = 1>(planes)
    small = Div(levels, white)
}}"""

# `apply_maps`. The maps are stretched across by resizing, and down by a product with tent weights, which is faster.
APPLY = """
apply (uint8[1, height, width, 3] image, float[1, h, w, 3] gain, float[1, h, w, 3] offset)
=> (uint8[height, width, 3] clear) <float low = {0}, float high = {255}>
{
    full = Shape<start = 1>(image)
    down = Shape<start = 1, end = 2>(image)
    across = Shape<start = 2>(image)
    first_two = Shape<end = 2>(gain)
    cells = Shape<start = 1, end = 2>(gain)
    wide = Concat<axis = 0>(first_two, across)
    square = Concat<axis = 0>(cells, cells)
    tall = Concat<axis = 0>(down, cells)
    zeros = ConstantOfShape(square)
    identity = EyeLike(zeros)
    tents = Resize<mode = "linear">(identity, , , tall)
    wide_gain = Resize<mode = "linear">(gain, , , wide)
    wide_offset = Resize<mode = "linear">(offset, , , wide)
    gain_rows = Flatten<axis = 2>(wide_gain)
    offset_rows = Flatten<axis = 2>(wide_offset)
    lines = Flatten<axis = 2>(image)
    gains = MatMul(tents, gain_rows)
    values = Cast<to = 1>(lines)
    product = Mul(values, gains)
    total = Gemm(tents, offset_rows, product)
    clipped = Clip(total, low, high)
    whole = Cast<to = 2>(clipped)
    clear = Reshape(whole, full)
}"""


class Maps(nn.Module):
    """The resized photo -> its gain and offset, channels last, the offset in grey levels for truncation."""

    def __init__(self, dehazer: Dehazer) -> None:
        super().__init__()
        self.dehazer, self.model = dehazer, dehazer.model

    def forward(self, working: Tensor) -> tuple[Tensor, Tensor]:
        source = self.model.codec.encode(working)
        gain, offset = self.dehazer.maps(source, self.dehazer.cross(source, "dehaze"))
        return gain.movedim(1, -1), offset.movedim(1, -1) * 255 + 0.5


def _check(dehazer: Dehazer) -> None:
    settings = dehazer.model.restore
    obstacles = {
        "codec.working_size: null": dehazer.model.codec.working_size is None,
        "restore.detail_transfer: false": not settings.detail_transfer,
        "a restore.window": settings.window is not None,
        "restore.stochastic: true": settings.stochastic,
    }
    if found := [name for name, present in obstacles.items() if present]:
        raise UserError(f"a model with {' and '.join(found)} cannot be exported to ONNX; serve it with MLflow")


def _traced(dehazer: Dehazer) -> onnx.ModelProto:
    factor, free = dehazer.model.codec.factor, torch.export.Dim.DYNAMIC
    # Large enough that no level of the U-Net has a side of 1, which tracing would take as fixed.
    side = factor * 2 ** len(dehazer.model.stage1.config.multipliers)
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"), torch.no_grad():
        program = torch.onnx.export(
            Maps(dehazer).eval(),
            (torch.rand(1, 3, 2 * side, 3 * side),),
            dynamic_shapes=({2: free, 3: free},),
            input_names=["working"],
            output_names=["gain_map", "offset_map"],
            opset_version=OPSET,
            verbose=False,
        )
    assert program is not None
    traced: onnx.ModelProto = program.model_proto
    for node in traced.graph.node:
        node.ClearField("metadata_props")  # stack traces, with this machine's paths
    return traced


def export(dehazer: Dehazer, out: Path) -> None:
    _check(dehazer)
    codec, model = dehazer.model.codec, _traced(dehazer)
    shrink = onnx.parser.parse_graph(SHRINK.format(side=codec.working_size, factor=codec.factor))
    middle = onnx.compose.add_prefix_graph(model.graph, "model/")
    graph = onnx.compose.merge_graphs(shrink, middle, [("small", "model/working")])
    links = [("photo", "image"), ("model/gain_map", "gain"), ("model/offset_map", "offset")]
    model.graph.CopyFrom(onnx.compose.merge_graphs(graph, onnx.parser.parse_graph(APPLY), links, name="emb3dm"))
    onnx.checker.check_model(model)
    with replacing(out) as scratch:
        scratch.write_bytes(model.SerializeToString())
