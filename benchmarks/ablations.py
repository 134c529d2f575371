"""The paper's ablations, and each departure from the paper turned off, in short trainings.

python benchmarks/ablations.py WORKSPACE STEPS [GROUP ...]
"""

import sys
import tempfile
from pathlib import Path

from arms import Bench, lengths

BRANCHES = ("vanilla", "central", "angular", "horizontal")
AUGMENTATIONS = (
    ("density_jitter",),
    ("airlight_jitter",),
    ("transplant_share",),
    ("swap_share", "few_scenes"),
    ("tone_jitter",),
    ("blend_share",),
    ("relight_share",),
    ("clear_share",),
    ("overlay_share",),
)
WALK = ["restore.stochastic=true", "restore.steps=15"]

GROUPS: dict[str, list[list[str]]] = {
    "seeds": [[], ["train_stage1.seed=1"], ["train_stage1.seed=2"]],
    "steps": [
        *([f"restore.steps={steps}"] for steps in (4, 15)),
        *(["restore.stochastic=true", f"restore.steps={steps}"] for steps in (4, 15, 50, 200)),
    ],
    "variance": [[f"bridge.variance_factor={s}", *walk] for s in (0.5, 2.0, 4.0) for walk in ([], WALK)],
    "branches": [[f"network.branches=[{', '.join(BRANCHES[:count])}]"] for count in range(1, 5)],
    "departures": [
        ["train_stage1.timesteps=independent"],
        ["train_stage1.corner_share=0.25"],
        ["train_stage1.dehaze_share=0.5"],
        ["restore.detail_transfer=false"],
        ["restore.brighten=false"],
        ["codec.extremes=false"],
        ["network.whiten=false"],
        ["network.head=direct"],
        ["network.global_context=false"],
        ["train_stage1.optimizer=adamw"],
        ["train_stage1.precision=fp32"],
    ],
    "augmentation": [[f"train_stage1.{key}=0" for key in keys] for keys in ((), *AUGMENTATIONS)],
    "scarcity": [[], ["train_stage1.few_scenes=0"], ["train_stage1.transplant_share=0"]],
    "stage2": [[], ["train_stage2.real_share=0"], ["train_stage2.faded_share=0"]],
}
"""Only the last group goes on to stage 2."""


def main(workspace: str, steps: str, *groups: str) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(Path(workspace), Path(scratch))
        for group in groups or GROUPS:
            for settings in GROUPS[group]:
                params = bench.params(*lengths(int(steps), int(steps)), *settings)
                latents = bench.latents(params, bench.samples())
                stage = bench.stage1(params, latents)
                if group == "stage2":
                    stage = bench.stage2(params, latents, bench.pseudo(params, latents))
                scores = bench.test(bench.dehazer(params, latents, stage))
                print(f"{group}: {' '.join(settings) or 'as it is'}: {scores}", flush=True)
        print(f"{bench.training_seconds / 60:.1f} core-minutes of training")


if __name__ == "__main__":
    main(*sys.argv[1:])
