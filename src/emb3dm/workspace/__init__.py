"""The folder in which DVC runs the pipeline."""
