"""Metrics, the dark channel baseline and the report."""
