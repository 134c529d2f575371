"""What each stage reads and writes. Both engines are built from this table."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from emb3dm.config.schema import Params, Section

PATHS = {
    "data": "data",
    "catalog": "artifacts/catalog.csv",
    "data_docs": "reports/data_docs",
    "split": "artifacts/split",
    "training_set": "artifacts/split/training.csv",
    "evaluation_set": "artifacts/split/evaluation.csv",
    "history": "split-history.csv",
    "codec": "artifacts/codec",
    "latents": "artifacts/latents",
    "stage1": "artifacts/stage1",
    "pseudo": "artifacts/pseudo",
    "stage2": "artifacts/stage2",
    "model": "artifacts/model",
    "metrics": "reports/metrics.json",
    "details": "reports/evaluation",
    "report": "reports/index.html",
    "registration": "reports/registration.json",
}
"""Each artifact's place in a workspace."""


@dataclass(frozen=True)
class Stage:
    """`emb3dm.stages.NAME.run` takes the `sections` in order, then the paths by name."""

    sections: tuple[str, ...]
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    opens_images: bool = False
    """It also takes `data`, but opens only images whose hashes its inputs list. So it does not
    depend on the others, and a changed test image retrains nothing."""
    trains: bool = False
    """It also takes a `checkpoint` path and a `log`."""
    to_save_memory: str = "give it more"

    @property
    def reads(self) -> tuple[str, ...]:
        return (*self.inputs, "data") if self.opens_images else self.inputs

    def sections_of(self, params: "Params") -> list["Section"]:
        return [getattr(params, section) for section in self.sections]


def _smaller_batches(section: str) -> str:
    return f"lower {section}.batch_size or {section}.crop, or raise {section}.accumulate"


STAGES = {
    "ingest": Stage(("ingest",), ("data",), ("catalog", "data_docs")),
    "split": Stage(("split",), ("catalog",), ("split", "history")),
    "codec": Stage(
        ("codec",),
        ("training_set",),
        ("codec",),
        opens_images=True,
        trains=True,
        to_save_memory=_smaller_batches("codec.training"),
    ),
    "cache_latents": Stage(
        ("cache_latents",),
        ("training_set", "codec"),
        ("latents",),
        opens_images=True,
        to_save_memory="lower codec.working_size",
    ),
    "train_stage1": Stage(
        ("train_stage1", "network", "bridge"),
        ("latents",),
        ("stage1",),
        trains=True,
        to_save_memory=_smaller_batches("train_stage1"),
    ),
    "pseudo_label": Stage(
        ("pseudo_label", "bridge"),
        ("latents", "stage1"),
        ("pseudo",),
        to_save_memory="lower pseudo_label.window or codec.working_size",
    ),
    "train_stage2": Stage(
        ("train_stage2", "network", "bridge"),
        ("latents", "pseudo"),
        ("stage2",),
        trains=True,
        to_save_memory=_smaller_batches("train_stage2"),
    ),
    "evaluate": Stage(
        ("evaluate", "restore", "bridge", "pseudo_label"),
        ("split", "codec", "stage1", "stage2"),
        ("model", "metrics", "details", "report"),
        opens_images=True,
        to_save_memory="lower restore.window or codec.working_size, or empty evaluate.no_reference",
    ),
    "register": Stage(
        ("mlflow",),
        ("catalog", "training_set", "codec", "stage1", "stage2", "model", "metrics", "details", "report"),
        ("registration",),
    ),
}
