"""The Brownian bridge: tensor maths that knows no network and no file."""
