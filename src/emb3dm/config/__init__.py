"""Typed parameters, presets and `params.yaml`."""
