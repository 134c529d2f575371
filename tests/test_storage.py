"""S3, against a real server."""

import os
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from emb3dm import storage
from emb3dm.errors import UserError


def test_a_listing_goes_past_one_page_and_stays_in_its_folder(s3, bucket):
    names = [f"hazy/{number} é.png" for number in range(1010)]
    keys = [*(f"photos/{name}" for name in names), "photos/empty/", "photos-old/a.png"]
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda key: s3.put_object(Bucket=bucket, Key=key), keys))
    assert set(storage.list_objects(f"s3://{bucket}/photos")) == set(names)


def test_a_large_file_goes_up_in_parts_and_comes_back(s3, bucket):
    location, content = f"s3://{bucket}/large", os.urandom(20 * 2**20)
    with storage.writing(location) as path:
        path.write_bytes(content)
    assert s3.head_object(Bucket=bucket, Key="large")["ETag"].endswith('-3"')
    with storage.reading(location) as path:
        assert path.read_bytes() == content
    storage.delete(location)
    with storage.reading(location) as path:
        assert path is None


@pytest.mark.parametrize("remote", [False, True])
def test_a_failed_write_leaves_the_earlier_content(bucket, tmp_path, remote):
    location = f"s3://{bucket}/file" if remote else str(tmp_path / "file")
    with storage.writing(location) as path:
        path.write_text("whole")
    with pytest.raises(KeyboardInterrupt), storage.writing(location) as path:
        path.write_text("ha")
        raise KeyboardInterrupt
    with storage.reading(location) as path:
        assert path.read_text() == "whole"


@pytest.mark.parametrize("before", ["", "a"])
def test_of_two_updates_at_once_the_later_fails_and_loses_nothing(bucket, before):
    def append(text, meanwhile=lambda: None):
        with storage.updating(f"s3://{bucket}/state/file") as path, path.open("a") as file:
            file.write(text)
            meanwhile()

    if before:
        append(before)
    with pytest.raises(UserError, match="another run changed"):
        append("c", lambda: append("b"))
    append("c")
    with storage.reading(f"s3://{bucket}/state/file") as path:
        assert path.read_text() == before + "bc"


def test_updates_of_a_file_take_turns(tmp_path):
    def append(text):
        with storage.updating(str(tmp_path / "state/file")) as path:
            before = path.read_text() if path.exists() else ""
            time.sleep(0.01)
            path.write_text(before + text)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(append, "abcd"))
    assert sorted((tmp_path / "state/file").read_text()) == list("abcd")


def test_an_update_that_fails_leaves_the_file_as_it_was(tmp_path):
    (file := tmp_path / "file").write_text("old")
    with pytest.raises(UserError) as refusal, storage.updating(str(file)) as path:
        path.write_text("new")
        raise UserError(f"{path} is refused")
    assert (file.read_text(), str(refusal.value)) == ("old", f"{file} is refused")


def test_a_missing_bucket_is_an_error_and_not_a_missing_file(s3):
    with pytest.raises(UserError, match=r"s3://absent/file.*NoSuchBucket"), storage.reading("s3://absent/file"):
        pass


def test_an_object_that_changed_after_its_listing_is_refused(s3, bucket, tmp_path):
    s3.put_object(Bucket=bucket, Key="a/b", Body=b"old")
    etag = storage.list_objects(f"s3://{bucket}/a")["b"]
    s3.put_object(Bucket=bucket, Key="a/b", Body=b"new")
    with pytest.raises(UserError, match="PreconditionFailed"):
        storage.download(f"s3://{bucket}/a/b", tmp_path / "b", etag)
    assert not list(tmp_path.iterdir())
