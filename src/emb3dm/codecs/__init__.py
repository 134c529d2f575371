"""Ways between images and the latent space that the bridge lives in."""
