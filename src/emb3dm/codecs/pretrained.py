"""A diffusers autoencoder, VQ or KL, as a codec."""

from pathlib import Path
from typing import Any, Self

from torch import Tensor

from emb3dm.codecs.base import Codec
from emb3dm.config.presets import LDM_VQ_F4
from emb3dm.errors import UserError, listing


def _architecture(config: dict[str, Any]) -> Any:
    import diffusers  # takes seconds, and only this codec needs it

    name = config.get("_class_name")
    if name not in ("VQModel", "AutoencoderKL"):
        raise UserError(f"codec.source holds a {name}; a VQModel or an AutoencoderKL is needed")
    return getattr(diffusers, name)


class PretrainedCodec(Codec):
    """`config` is the autoencoder's own; with no `autoencoder`, an untrained one is built from it."""

    def __init__(self, config: dict[str, Any], autoencoder: Any = None) -> None:
        super().__init__()
        self.config = {key: value for key, value in config.items() if key != "_name_or_path"}
        self.autoencoder = autoencoder or _architecture(config).from_config(config)
        built = self.autoencoder.config
        self.quantised = config["_class_name"] == "VQModel"
        self.factor = 2 ** (len(built.block_out_channels) - 1)
        self.channels = built.get("vq_embed_dim") or built.latent_channels
        # KL latents are scaled to about unit variance, as the bridge's noise assumes.
        self.scale = 1.0 if self.quantised else built.scaling_factor

    @classmethod
    def fetch(cls, source: str, subfolder: str | None) -> Self:
        """Load safetensors, by hub name or from a folder. Only the paper's own codec may come as a pickle."""
        from diffusers import VQModel

        if Path(source).is_absolute() and not Path(source).exists():
            raise UserError(f"codec.source: there is no folder {source}")
        try:
            config = VQModel.load_config(source, subfolder=subfolder)
            options = {
                "subfolder": subfolder,
                "use_safetensors": None if source == LDM_VQ_F4 and not Path(source).exists() else True,
            }
            autoencoder, loading = _architecture(config).from_pretrained(source, **options, output_loading_info=True)
        except OSError as error:
            raise UserError(
                f"codec.source: {source!r} is no hub model or folder with safetensors, seen from {Path.cwd()}. {error}"
            ) from error
        except UserError:
            raise
        except ValueError as error:
            raise UserError(f"codec.source: the weights in {source!r} do not fit its config.json. {error}") from error
        if missing := sorted(loading["missing_keys"]):
            raise UserError(f"codec.source: {source!r} lacks weights that its config.json needs:\n{listing(missing)}")
        return cls(config, autoencoder)

    def design(self) -> dict[str, Any]:
        return {"config": self.config}

    def encode(self, images: Tensor) -> Tensor:
        encoded = self.autoencoder.encode(images * 2 - 1)
        latents: Tensor = encoded.latents if self.quantised else encoded.latent_dist.mode()
        return latents * self.scale

    def decode(self, latents: Tensor) -> Tensor:
        images: Tensor = self.autoencoder.decode(latents / self.scale).sample
        return (images + 1) / 2

    def reconstruct(self, images: Tensor) -> tuple[Tensor, Tensor]:
        if not self.quantised:
            return super().reconstruct(images)
        decoded = self.autoencoder.decode(self.encode(images))
        return (decoded.sample + 1) / 2, decoded.commit_loss.mean()
