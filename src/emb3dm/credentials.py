"""Keeping passwords and tokens out of URLs and messages, which end up in logs and in compiled pipelines."""

import re
from urllib.parse import urlsplit

from emb3dm.errors import UserError

PASSWORD = re.compile(r"://[^/@:]*:(?!\d+/).*@")
"""Unlike `urlsplit`, this finds one with a slash in it, as AWS's secret keys have."""


def refuse_credentials(url: str, name: str, place: str) -> None:
    parts = urlsplit(url)
    if PASSWORD.search(url) or parts.password or parts.query or (parts.username and parts.scheme != "ssh"):
        raise UserError(f"{name} holds credentials: put them in {place} instead")


def header_value(secret: str, name: str) -> str:
    """Without the line end that files leave on it. HTTP libraries would refuse that, and quote the secret."""
    if not re.fullmatch("[ -~]*", secret := secret.strip()):
        raise UserError(f"{name} must be one line of ASCII")
    return secret
