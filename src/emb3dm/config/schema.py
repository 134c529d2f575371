"""Every parameter, with its type, bounds and meaning. The defaults are the `fast` preset."""

from pathlib import Path
from typing import Annotated, ClassVar, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from emb3dm.errors import UserError

Count = Annotated[int, Field(ge=1)]
Whole = Annotated[int, Field(ge=0)]
Seed = Annotated[int, Field(ge=0, lt=2**63)]
Positive = Annotated[float, Field(gt=0)]
Share = Annotated[float, Field(ge=0, le=1)]
Branch = Literal["vanilla", "central", "angular", "horizontal", "vertical"]


class Section(BaseModel):
    model_config = ConfigDict(
        extra="forbid", frozen=True, strict=True, allow_inf_nan=False, use_attribute_docstrings=True
    )
    MAY_BE_PATHS: ClassVar[tuple[str, ...]] = ()

    def local_paths(self) -> dict[str, Path]:
        """The parameters that name a file or a folder which is there."""
        named = {name: getattr(self, name) for name in self.MAY_BE_PATHS}
        return {name: Path(path) for name, path in named.items() if path and Path(path).exists()}


class Ingest(Section):
    min_pairs: Annotated[int, Field(ge=3)] = 10
    """Fewer hazy/clear pairs than this is an error."""


class Split(Section):
    protocol: Literal["scene", "paper"] = "scene"
    """scene keeps a scene and its duplicates on one side; paper splits by image."""
    seed: Seed = 0
    """Chooses the split."""
    paired_fraction: Annotated[float, Field(gt=0, le=1)] | None = None
    """Share of training pairs that stay pairs. null: 1 under scene, 0.5 under paper."""
    unpaired_side: Literal["both", "hazy", "clear"] = "both"
    """Which images of the other pairs are kept, as unpaired photos."""


class Training(Section):
    steps: Count = 10000
    """Optimiser steps."""
    max_epochs: Count | None = 1000
    """Fewer steps on small data: at most this many crops per image. null: no limit."""
    batch_size: Count = 16
    """Crops per step, over all processes."""
    crop: Count = 36
    """Side of a training crop, in latents."""
    optimizer: Literal["muon", "adamw"] = "muon"
    """muon orthogonalises the hidden convolutions' updates, and leaves the rest to AdamW."""
    learning_rate: Positive = 1.4e-3
    """Peak learning rate."""
    schedule: Literal["decay", "constant"] = "decay"
    """decay warms up, holds and falls to zero."""
    weight_decay: Annotated[float, Field(ge=0)] = 0.01
    """0 makes AdamW plain Adam."""
    clip_norm: Positive | None = 1.0
    """Largest norm of AdamW's gradients. null: no clipping."""
    ema_decay: Annotated[float, Field(ge=0, lt=1)] = 0.99
    """Decay of the averaged weights, which are the ones validated and kept."""
    validate_every: Count = 250
    """Steps between validations. Each also writes a checkpoint."""
    seed: Seed = 0
    """Seeds the weights and every batch."""
    precision: Literal["auto", "bf16", "fp32"] = "auto"
    """auto is bf16 where the GPU or CPU has it, and fp32 elsewhere."""
    compile_from: Count | None = 2000
    """A training of this many steps or more is compiled, which takes about a minute. null: never."""
    accumulate: Count = 1
    """Parts in which each process takes its share of a batch, to save memory."""
    zero_stage: Literal[1, 2] = 2
    """With several processes, DeepSpeed shards AdamW's state (1), or gradients too (2)."""

    def check_processes(self, name: str, processes: int) -> None:
        if self.steps and self.batch_size % (processes * self.accumulate):
            raise UserError(
                f"{name}.batch_size ({self.batch_size}) must be a multiple of {name}.accumulate "
                f"({self.accumulate}) times the number of processes ({processes})"
            )


class CodecTraining(Training):
    steps: Whole = 0
    """Optimiser steps. 0 leaves a pretrained codec as it is."""
    batch_size: Count = 8
    """As in the stages."""
    optimizer: Literal["muon", "adamw"] = "adamw"
    """As in the stages."""
    learning_rate: Positive | None = None  # type: ignore[assignment]
    """Peak learning rate. null: 0.002 for vqgan, and 1e-5 for pretrained, which a higher one would damage."""
    max_images: Count = 2000
    """At most this many training images are used."""
    codebook_weight: Annotated[float, Field(ge=0)] = 1.0
    """Weight of the codebook loss."""
    adversarial_weight: Annotated[float, Field(ge=0)] = 0.002
    """Weight of the patch discriminator's loss, in the second half of training."""


class CodecDesign(Section):
    MAY_BE_PATHS = ("source",)

    kind: Literal["pool", "vqgan", "pretrained"] = "pool"
    """pool has no weights; vqgan is trained here; pretrained is a diffusers autoencoder."""
    working_size: Count | None = 480
    """Images are resized to about this many pixels squared for encoding. null: as they are."""
    factor: Count = 12
    """pool, vqgan: pixels per latent, along each side."""
    extremes: bool = True
    """pool, vqgan: keep each cell's darkest and brightest values beside its mean and spread."""
    channels: Annotated[int, Field(ge=3)] = 15
    """vqgan: latent channels."""
    width: Count = 32
    """vqgan: hidden channels."""
    codebook_size: Count = 1024
    """vqgan: number of codes in each group."""
    groups: Count = 5
    """vqgan: groups of channels that are quantised apart."""
    source: str | None = None
    """pretrained: hub name or folder of a VQModel or an AutoencoderKL."""
    subfolder: str | None = None
    """pretrained: folder inside the source."""


class Codec(CodecDesign):
    training: CodecTraining = CodecTraining()

    def settled_training(self) -> CodecTraining:
        """With the learning rate for this kind of codec, unless one is given."""
        rate = self.training.learning_rate or (1e-5 if self.kind == "pretrained" else 2e-3)
        return self.training.model_copy(update={"learning_rate": rate})

    @model_validator(mode="after")
    def _fits_kind(self) -> Self:
        if self.kind == "pretrained" and not self.source:
            raise ValueError("codec.source is needed when codec.kind is pretrained")
        if self.kind == "vqgan" and not self.training.steps:
            raise ValueError("codec.training.steps must be above 0 when codec.kind is vqgan")
        if self.kind == "vqgan" and (self.channels % self.groups or self.channels < 12 * self.extremes):
            raise ValueError("codec.channels must be a multiple of codec.groups, and at least 12 with codec.extremes")
        if self.kind == "pool" and self.training.steps:
            raise ValueError("codec.training.steps must be 0: codec.kind pool has no weights")
        return self


class CacheLatents(Section):
    variants: Count = 4
    """Versions of each training image: itself, then flipped and shifted ones."""
    max_zoom: Annotated[float, Field(ge=1, le=4)] = 1.0
    """Variants are also rescaled by up to this factor, either way."""
    seed: Seed = 0
    """Seeds the variants."""


class Bridge(Section):
    timesteps: Count = 1000
    """T, the number of steps between the two ends."""
    variance_factor: Positive = 1.0
    """s: the variance at m = t/T is 2s m(1 - m)."""


class Network(Section):
    width: Count = 32
    """Channels of the first level."""
    multipliers: Annotated[list[Count], Field(min_length=1)] = [1, 1, 2, 2]
    """Channels of each level, in widths. Each level halves the resolution."""
    blocks: Count = 1
    """Residual blocks per level on the way down."""
    decoder_blocks: Count = 1
    """Residual blocks per level on the way up."""
    attention: bool = False
    """Self-attention in the middle."""
    norm: Literal["none", "group"] = "none"
    """Normalisation inside the blocks."""
    global_context: bool = True
    """Modulate each block by its features' mean and spread over the image."""
    whiten: bool = True
    """Decorrelate the input's channels. With pool's extremes, also show logarithms and the image's own extremes."""
    head: Literal["affine", "direct"] = "affine"
    """affine predicts a gain and an offset on the input; direct predicts the latent."""
    branches: Annotated[list[Branch], Field(min_length=1)] = [
        "vanilla",
        "central",
        "angular",
        "horizontal",
        "vertical",
    ]
    """The RDC block's branches."""


class BridgeTraining(Training):
    corner_share: Share = 0.9
    """Share of crops at the bridge's end, where sampling starts."""
    density_jitter: Share = 0.3
    """Haze is thinned or thickened by up to about this share: of its optical depth (pool), or else of its veil."""
    airlight_jitter: Share = 0.05
    """pool: its airlight is made brighter or darker by up to this share of white."""
    transplant_share: Share = 0.9
    """Chance of moving a real pair's haze onto an unpaired clear image, times those images' share of all."""
    swap_share: Share = 0.2
    """With transplant_share above 0, the least chance that haze which stayed moves onto another pair's scene."""
    tone_jitter: Share = 0.2
    """pool: a scene under moved haze gets a gamma up to about this far from 1."""
    blend_share: Share = 0.4
    """pool: share of scenes under moved haze that are blended with another, which leaves fewer true blacks."""
    few_scenes: Whole = 20
    """Up to this many distinct clear images, crops are turned, swapped and recoloured; with more, less so."""
    relight_share: Share = 0.15
    """pool: share of crops under dimmer, tinted light, which lessens the colour cast in real fog."""
    clear_share: Share = 0.12
    """Share of dehazing crops that have no haze, which teaches the model to leave clear photos alone."""
    overlay_share: Share = 0.1
    """pool: share of crops that get a caption or a border, which teaches the model to see haze past them."""
    foreground_share: Share = 0.1
    """pool: share of dehazing crops that get a clear foreground, if unpaired hazy photos show more than pairs do."""


class Stage1(BridgeTraining):
    steps: Count = 2000
    """Optimiser steps."""
    max_epochs: Count | None = 1600
    """Fewer steps on small data: at most this many crops per image. null: no limit."""
    timesteps: Literal["edges", "independent"] = "edges"
    """edges keeps one image known, as in use; independent is Algorithm 1 as printed."""
    dehaze_share: Annotated[float, Field(gt=0, lt=1)] = 0.85
    """edges: share of crops that train dehazing rather than hazing."""
    em_rounds: Whole = 0
    """Explicit EM rounds, which fill the second half of training. 0: real pairs throughout."""
    em_real_share: Share = 0.5
    """Share of real pairs during the EM rounds."""


class Sampling(Section):
    steps: Count = 1
    """Sampling steps."""
    stochastic: bool = False
    """Add the bridge's noise between steps."""
    seed: Seed = 0
    """Seeds that noise."""
    window: Count | None = None
    """Side of the sliding window, in latents. null: the whole image at once."""
    stride: Count = 16
    """Distance between windows, in latents."""


class PseudoLabel(Sampling):
    sources: Literal["both", "clear", "hazy"] = "both"
    """Which unpaired images get their other side made."""


class Stage2(BridgeTraining):
    real_share: Share = 0.85
    """Share of real pairs mixed in with the pseudo-pairs."""
    faded_share: Share = 0.08
    """pool: share of crops that are clear but have grey blacks, which teaches the model to leave such photos alone."""


class Restore(Sampling):
    haze_steps: Count = 4
    """Sampling steps when making haze. The bridge's noise is always added between them."""
    brighten: bool = True
    """pool: dehaze fog that is dimmer or more tinted than the training pairs' in their light, then undo that."""
    detail_transfer: bool = True
    """Apply the result to the photo's own pixels as a local gain and offset, not by decoding."""
    quantise: bool = True
    """Detail transfer with vqgan: round both latents to their codes first, which makes the gain noisier."""
    radius: Whole = 0
    """Detail transfer: radius of the local fit, in latents. 0 fits each latent's own cell."""
    epsilon: Positive = 1e-5
    """Detail transfer: variance below which an area counts as flat."""


class Evaluate(Section):
    MAY_BE_PATHS = ("niqe_weights", "musiq_weights")

    no_reference: list[Literal["niqe", "musiq"]] = ["niqe", "musiq"]
    """Metrics beside PSNR and SSIM. Their weights are downloaded unless given below."""
    niqe_weights: str | None = None
    """Local file with NIQE's parameters (.mat)."""
    musiq_weights: str | None = None
    """Local file with MUSIQ's weights (.safetensors)."""


class MLflow(Section):
    experiment: Annotated[str, Field(min_length=1)] = "emb3dm"
    """Experiment that holds the runs."""
    model_name: Annotated[str, Field(pattern=r"^[\w.-]+$")] = "emb3dm"
    """Name in the model registry."""


class Promote(Section):
    min_pairs: Annotated[int, Field(ge=2)] = 5
    """The fewest held-out pairs on which a champion may be replaced. Those of one scene count once."""
    min_gain: float = 0.0
    """The whole interval of the gain in PSNR must lie above this, in dB."""
    confidence: Annotated[float, Field(gt=0, lt=1)] = 0.95
    """Level of that paired bootstrap interval."""
    max_ssim_drop: Annotated[float, Field(ge=0)] = 0.005
    """Mean SSIM may fall by this much."""
    max_worst_drop: Annotated[float, Field(ge=0)] = 1.0
    """The lowest PSNR of any image may fall by this much, in dB."""
    max_slowdown: Positive = 1.5
    """Median latency may grow by this factor."""


class Params(Section):
    ingest: Ingest = Ingest()
    split: Split = Split()
    codec: Codec = Codec()
    cache_latents: CacheLatents = CacheLatents()
    bridge: Bridge = Bridge()
    network: Network = Network()
    train_stage1: Stage1 = Stage1()
    pseudo_label: PseudoLabel = PseudoLabel()
    train_stage2: Stage2 = Stage2()
    restore: Restore = Restore()
    evaluate: Evaluate = Evaluate()
    mlflow: MLflow = MLflow()
    promote: Promote = Promote()

    def check_processes(self, processes: int) -> None:
        self.codec.training.check_processes("codec.training", processes)
        self.train_stage1.check_processes("train_stage1", processes)
        self.train_stage2.check_processes("train_stage2", processes)

    @model_validator(mode="after")
    def _sections_agree(self) -> Self:
        self.check_processes(1)
        sampling_steps = {
            "pseudo_label.steps": self.pseudo_label.steps,
            "restore.steps": self.restore.steps,
            "restore.haze_steps": self.restore.haze_steps,
        }
        for key, steps in sampling_steps.items():
            if steps > self.bridge.timesteps:
                raise ValueError(f"{key} must not exceed bridge.timesteps")
        for name, sampling in (("pseudo_label", self.pseudo_label), ("restore", self.restore)):
            if sampling.window is not None and sampling.stride > sampling.window:
                raise ValueError(f"{name}.stride must not exceed {name}.window, or there would be gaps")
        if 4 * self.train_stage1.em_rounds > self.train_stage1.steps:
            raise ValueError("train_stage1.em_rounds needs at least 4 train_stage1.steps per round")
        return self
