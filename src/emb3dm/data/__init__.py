"""Image files, pairing, splits, validation, the latent cache and haze synthesis."""
