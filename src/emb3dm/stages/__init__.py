"""The pipeline's stages, one file each, and the table that connects them."""
