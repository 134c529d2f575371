"""The training loop and what it optimises. Needs only the base install."""
