"""The presets, as changes to the defaults. They differ in values only."""

from typing import Any

LDM_VQ_F4 = "CompVis/ldm-super-resolution-4x-openimages"

_PUBLISHED_TRAINING = {
    "steps": 500_000,
    "max_epochs": None,
    "batch_size": 8,
    "crop": 64,
    "optimizer": "adamw",
    "learning_rate": 5e-5,
    "schedule": "constant",
    "weight_decay": 0.0,
    "clip_norm": None,
    "ema_decay": 0.995,
    "validate_every": 5000,
    "corner_share": 0.25,
    "density_jitter": 0.0,
    "airlight_jitter": 0.0,
    "transplant_share": 0.0,
    "swap_share": 0.0,
    "tone_jitter": 0.0,
    "blend_share": 0.0,
    "few_scenes": 0,
    "relight_share": 0.0,
    "clear_share": 0.0,
    "overlay_share": 0.0,
    "foreground_share": 0.0,
}
_PUBLISHED_WINDOW = {"window": 64, "stride": 32}
_VQGAN_TRAINING = {"density_jitter": 0.15, "swap_share": 0.0}
_DEMO_TRAINING = {"steps": 800, "batch_size": 8, "crop": 32, "learning_rate": 2e-3, "validate_every": 100}

PRESETS: dict[str, dict[str, Any]] = {
    "fast": {},
    "vqgan": {
        "codec": {
            "kind": "vqgan",
            "training": {"steps": 2000, "crop": 10, "max_images": 500, "compile_from": None},
        },
        "network": {"whiten": False},
        "train_stage1": _VQGAN_TRAINING | {"steps": 1000},
        "train_stage2": _VQGAN_TRAINING | {"steps": 6000},
        "restore": {"quantise": False, "radius": 1},
    },
    "demo": {
        "codec": {
            "kind": "vqgan",
            "working_size": 160,
            "factor": 4,
            "extremes": False,
            "channels": 4,
            "groups": 1,
            "training": {"steps": 600, "crop": 16, "validate_every": 100},
        },
        "network": {"width": 16, "multipliers": [1, 2, 3, 4], "whiten": False},
        "train_stage1": _VQGAN_TRAINING | _DEMO_TRAINING,
        "train_stage2": _VQGAN_TRAINING | _DEMO_TRAINING,
        "restore": {"radius": 3, "epsilon": 1e-4},
    },
    "paper": {
        "codec": {
            "kind": "pretrained",
            "working_size": None,
            "source": LDM_VQ_F4,
            "subfolder": "vqvae",
        },
        "cache_latents": {"variants": 8},
        "network": {
            "width": 128,
            "multipliers": [1, 4, 8],
            "blocks": 2,
            "decoder_blocks": 4,
            "attention": True,
            "norm": "group",
            "global_context": False,
            "whiten": False,
            "head": "direct",
        },
        "train_stage1": {**_PUBLISHED_TRAINING, "dehaze_share": 0.5},
        "pseudo_label": _PUBLISHED_WINDOW,
        "train_stage2": {**_PUBLISHED_TRAINING, "real_share": 0.0, "faded_share": 0.0},
        "restore": {
            **_PUBLISHED_WINDOW,
            "steps": 200,
            "haze_steps": 200,
            "stochastic": True,
            "brighten": False,
            "detail_transfer": False,
        },
    },
}
