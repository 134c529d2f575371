"""Each source of data gives its images, under a version that follows them."""

import pytest

from emb3dm.cluster.origins import check_source, resolve
from emb3dm.errors import UserError
from tests.helpers import commit, contents, shell, write_pairs


def fetched(origin, folder):
    origin.fetch(folder, folder.with_suffix(".csv"))
    return contents(folder)


@pytest.mark.parametrize("kind", ["volume", "s3"])
def test_the_version_changes_with_the_bytes_and_a_stale_one_is_refused(s3, bucket, tmp_path, kind):
    photos = write_pairs(tmp_path / "photos", range(3))

    def current():
        for name, content in contents(photos).items():
            s3.put_object(Bucket=bucket, Key=f"photos/{name}", Body=content)
        return resolve(f"s3://{bucket}/photos/" if kind == "s3" else str(photos), "")[0]

    first = current()
    assert first == current() and fetched(first, tmp_path / "first") == contents(photos)
    (photos / "hazy/000.png").write_bytes((photos / "hazy/001.png").read_bytes())
    assert current().version != first.version
    with pytest.raises(UserError, match="changed after this run began"):
        fetched(first, tmp_path / "stale")


def test_a_dvc_repository_gives_the_data_of_a_revision_from_s3(bucket, tmp_path):
    photos, workspace = write_pairs(tmp_path / "photos", range(10)), tmp_path / "w"
    shell("emb3dm", "init", workspace, "--data", photos)
    shell("dvc", "remote", "add", "--default", "storage", f"s3://{bucket}/dvc", cwd=workspace)
    shell("dvc", "push", "data", cwd=workspace)
    older = commit(workspace)
    (workspace / "notes.txt").write_text("The data is as it was.")
    assert resolve(str(workspace), commit(workspace))[0] == resolve(str(workspace), older)[0]

    write_pairs(workspace / "data", [10])
    shell("dvc", "add", "data", cwd=workspace)
    shell("dvc", "push", "data", cwd=workspace)
    newer = commit(workspace)
    assert fetched(resolve(str(workspace), older)[0], tmp_path / "older") == contents(photos)
    origin, named = resolve(str(workspace), "HEAD")
    assert named == newer and fetched(origin, tmp_path / "newer") == contents(workspace / "data")
    with pytest.raises(UserError, match=r"git failed.*no-such-tag"):
        resolve(str(workspace), "no-such-tag")


@pytest.mark.parametrize(
    ("data", "revision", "cause"),
    [
        ("https://me:hunter2@example.com/photos.git", "main", "holds credentials"),
        ("https://hunter2@example.com/photos.git", "main", "holds credentials"),
        ("s3://key:abc/hunter2@bucket/photos", "", "holds credentials"),
        ("https://example.com:8443/me@home/photos.git", "", "needs a revision"),
        ("https://example.com/photos.git", "", "needs a revision"),
        ("s3://photos", "main", "DVC repository"),
    ],
)
def test_an_unusable_source_is_named_without_its_credentials(data, revision, cause):
    with pytest.raises(UserError, match=cause) as error:
        check_source(data, revision)
    assert "hunter2" not in str(error.value)
