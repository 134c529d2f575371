"""Files at a location, which is a path or an `s3://bucket/key` URL.

The endpoint and credentials are boto3's own settings: AWS_ENDPOINT_URL, AWS_ACCESS_KEY_ID and so on.
"""

import os
import shutil
import socket
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

from filelock import FileLock

from emb3dm.errors import UserError
from emb3dm.files import replacing


def is_s3(location: str) -> bool:
    return location.startswith("s3://")


@cache
def _client() -> Any:
    import boto3
    from botocore.config import Config

    retries = {"mode": "standard", "total_max_attempts": int(os.environ.get("AWS_MAX_ATTEMPTS", "9"))}
    return boto3.client("s3", config=Config(retries=retries, max_pool_connections=32))


@contextmanager
def _s3(url: str) -> Iterator[tuple[Any, str, str]]:
    """The client, bucket and key. A failure that outlasts the retries names the URL."""
    from boto3.exceptions import Boto3Error
    from botocore.exceptions import BotoCoreError, ClientError

    bucket, _, key = url.removeprefix("s3://").partition("/")
    try:
        yield _client(), bucket, key
    except (Boto3Error, BotoCoreError, ClientError) as error:
        raise UserError(f"{url}: {error}") from error


def list_objects(prefix: str) -> dict[str, str]:
    """The ETag of every object below an `s3://` folder, by its name within that folder."""
    with _s3(prefix.rstrip("/") + "/") as (client, bucket, folder):
        pages = client.get_paginator("list_objects_v2").paginate(Bucket=bucket, Prefix=folder)
        objects = (item for page in pages for item in page.get("Contents", []))
        return {item["Key"][len(folder) :]: item["ETag"] for item in objects if not item["Key"].endswith("/")}


def download(url: str, path: Path, etag: str) -> None:
    """Fetch an object, provided that it is still the one that was listed."""
    with _s3(url) as (client, bucket, key), replacing(path) as scratch, scratch.open("wb") as file:
        shutil.copyfileobj(client.get_object(Bucket=bucket, Key=key, IfMatch=etag)["Body"], file)


@contextmanager
def reading(location: str) -> Iterator[Path | None]:
    """A local file with the location's content, or None if there is nothing there."""
    if not is_s3(location):
        yield Path(location) if Path(location).exists() else None
        return
    with tempfile.TemporaryDirectory() as scratch:
        with _s3(location) as (client, bucket, key):
            # A listing tells a missing object from a missing bucket, which HEAD does not.
            listed = client.list_objects_v2(Bucket=bucket, Prefix=key).get("Contents", [])
            if found := any(item["Key"] == key for item in listed):
                client.download_file(bucket, key, f"{scratch}/file")
        yield Path(scratch, "file") if found else None


@contextmanager
def writing(location: str) -> Iterator[Path]:
    """A local path to write. The location gets all of it or none; large files go up in parts."""
    if not is_s3(location):
        # Pods may share a volume, and DVC's experiments, which run in folders of their own, share checkpoints.
        with replacing(Path(location), f"{socket.gethostname()}:{Path.cwd()}") as path:
            yield path
        return
    with tempfile.TemporaryDirectory() as scratch:
        yield Path(scratch, "file")
        with _s3(location) as (client, bucket, key):
            client.upload_file(f"{scratch}/file", bucket, key)


@contextmanager
def _updating_file(location: str) -> Iterator[Path]:
    with FileLock(f"{location}.lock"), writing(location) as path:
        path.unlink(missing_ok=True)  # what a kill left
        if Path(location).exists():
            shutil.copy(location, path)
        yield path


@contextmanager
def _updating_object(location: str) -> Iterator[Path]:
    folder, _, name = location.rpartition("/")
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, name)
        if etag := list_objects(folder).get(name):
            download(location, path, etag)
        yield path
        with _s3(location) as (client, bucket, key):
            unchanged = {"IfMatch": etag} if etag else {"IfNoneMatch": "*"}
            try:
                client.put_object(Bucket=bucket, Key=key, Body=path.read_bytes(), **unchanged)
            except client.exceptions.ClientError as error:
                if error.response["Error"]["Code"] != "PreconditionFailed":
                    raise
                raise UserError(f"another run changed {location} in the meantime: run this one again") from error


@contextmanager
def updating(location: str) -> Iterator[Path]:
    """A copy of the location's content, if it has any, which replaces it if the block finishes.

    No other writer's change is lost. An error about the copy names the location.
    """
    with (_updating_object if is_s3(location) else _updating_file)(location) as path:
        try:
            yield path
        except UserError as error:
            raise UserError(str(error).replace(str(path), location)) from error


def delete(location: str) -> None:
    if is_s3(location):
        with _s3(location) as (client, bucket, key):
            client.delete_object(Bucket=bucket, Key=key)
    else:
        Path(location).unlink(missing_ok=True)
