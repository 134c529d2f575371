"""Where a cluster run's images come from, and a version that changes whenever they do."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from emb3dm import storage
from emb3dm.credentials import refuse_credentials
from emb3dm.errors import UserError
from emb3dm.files import PACKAGE, digest, file_digest
from emb3dm.programs import DVC, output_of
from emb3dm.stages.graph import PATHS

DOWNLOADS = 16
VERSIONED = ("data.dvc", ".dvc/config", PATHS["history"])
"""The files of a workspace that decide what is fetched from it."""

# Git asks this helper for credentials, so that they are in no URL, argument or log.
GIT_CREDENTIALS = '!f() { echo "username=${GIT_USERNAME:-git}"; echo "password=$GIT_TOKEN"; }; f'


def check_state(state: str) -> None:
    refuse_credentials(state, "the state's URL", "the Kubernetes secret")


def check_source(data: str, revision: str) -> None:
    refuse_credentials(data, "the data URL", "the Kubernetes secret")
    if revision and (not data or storage.is_s3(data)):
        raise UserError("a revision needs data to be the URL of a DVC repository")
    if not revision and data and not storage.is_s3(data) and not data.startswith("/"):
        raise UserError(f"data {data!r} is not an s3:// prefix or an absolute path; a DVC repository needs a revision")


@contextmanager
def _checkout(url: str, revision: str) -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as scratch:
        helper = ["--config", f"credential.helper={GIT_CREDENTIALS}"] if os.environ.get("GIT_TOKEN") else []
        output_of(Path(scratch), "git", "clone", "--quiet", "--no-checkout", *helper, "--", url, ".")
        output_of(Path(scratch), "git", "checkout", "--quiet", revision, "--")
        yield Path(scratch)


def _folder_files(folder: Path) -> list[Path]:
    from emb3dm.data.walk import find_files

    return [name for names in find_files(folder) for name in names]


@dataclass(frozen=True)
class Origin:
    """`kind` is `demo`, `dvc`, `s3` or `volume`. For `dvc`, `version` is the commit to fetch."""

    kind: str
    location: str
    version: str

    def fetch(self, folder: Path, history: Path) -> None:
        """Put the images in `folder`, and a repository's split history, if it has one, at `history`."""
        history.write_text("")
        if self.kind == "demo":
            from emb3dm.data.synthesis import write_demo_data

            write_demo_data(folder)
        elif self.kind == "dvc":
            with _checkout(self.location, self.version) as clone:
                output_of(clone, *DVC, "pull", "--quiet", "data.dvc")
                shutil.move(clone / "data", folder)
                if (clone / PATHS["history"]).exists():
                    shutil.copyfile(clone / PATHS["history"], history)
        elif self.kind == "s3":
            self._download(folder)
        else:
            for name in _folder_files(Path(self.location)):
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(self.location / name, folder / name)
            self._check(_folder_version(folder))

    def _download(self, folder: Path) -> None:
        objects = storage.list_objects(self.location)
        self._check(digest(objects))
        if outside := [name for name in objects if name.startswith("/") or ".." in PurePosixPath(name).parts]:
            raise UserError(f"{self.location} holds a key that is no path within a folder: {outside[0]}")

        def download(name: str) -> None:
            storage.download(f"{self.location}/{name}", folder / name, objects[name])

        with ThreadPoolExecutor(DOWNLOADS) as pool:
            list(pool.map(download, objects))

    def _check(self, version: str) -> None:
        """The result is cached under the version, so it must be that version."""
        if version != self.version:
            raise UserError(f"{self.location} changed after this run began; submit it again")


def _folder_version(folder: Path) -> str:
    return digest({name.as_posix(): file_digest(folder / name) for name in _folder_files(folder)})


def resolve(data: str, revision: str) -> tuple[Origin, str]:
    """The origin as it is now, and the Git commit that `revision` names, if any."""
    check_source(data, revision)
    if revision:
        with _checkout(data, revision) as clone:
            if not (clone / "data.dvc").exists():
                raise UserError(f"{data} has no data.dvc at {revision}: it is not a workspace")
            # Commits that leave the data alone give the same version, and so reuse its steps.
            version = output_of(clone, "git", "log", "-1", "--format=%H", "--", *VERSIONED)
            return Origin("dvc", data, version), output_of(clone, "git", "rev-parse", "HEAD")
    if not data:
        return Origin("demo", "demo", file_digest(PACKAGE / "data" / "synthesis.py")), "unknown"
    if not storage.is_s3(data):
        return Origin("volume", data, _folder_version(Path(data))), "unknown"
    if not (objects := storage.list_objects(data)):
        raise UserError(f"there is nothing below {data}")
    return Origin("s3", data.rstrip("/"), digest(objects)), "unknown"
