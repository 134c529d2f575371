"""Promotion, refusal, rollback and serving, against a real MLflow server."""

import base64
import io
import json
import shutil
from types import SimpleNamespace

import pytest
import requests
from PIL import Image

from emb3dm import write_photo
from emb3dm.cli.registry import REFUSED
from emb3dm.cluster import steps
from emb3dm.data.photo import Photo
from emb3dm.processes import free_port
from emb3dm.registry import promotion
from emb3dm.registry.versions import Decision
from tests.helpers import hazed, save, scene, write_pairs
from tests.servers import serving


@pytest.fixture
def emb3dm(command, registry, tmp_path):
    write_pairs(tmp_path / "held-out", range(50, 58))
    return lambda *words: command(*words, "--name", registry.name)


@pytest.fixture
def promote(emb3dm):
    return lambda *words: emb3dm("promote", *words, "--data", "held-out", "--set", "promote.max_slowdown=100")


def state(registry):
    return registry.aliases(), {number: version.tags for number, version in registry.versions().items()}


def test_promotion_refusal_and_rollback(emb3dm, promote, registry):
    status, printed = promote("1")
    assert status == 0 and "version 1 promoted" in printed and "the hazy input" in printed
    assert promote()[0] == 0 and registry.champion() == "2"
    figures = json.loads(registry.tags("2")["figures"])
    assert (figures["against"], figures["pairs"]) == ("1", 8)
    assert 0 < figures["gain_interval"][0] < figures["gain"] < figures["gain_interval"][1]

    status, printed = promote("3")
    assert status == REFUSED and registry.champion() == "2"
    assert printed == f"version 3 refused: {registry.tags('3')['reason']}\n" and "promote.min_gain" in printed
    before = state(registry)
    assert (promote("2")[0], promote("3")[0]) == (0, REFUSED) and state(registry) == before

    assert emb3dm("rollback")[0] == 0 and registry.champion() == "1"
    assert "no champion of" in emb3dm("rollback")[0] and registry.champion() == "1"
    listed = json.loads(emb3dm("models", "--json")[1])
    assert [(row["aliases"], row["decision"]) for row in listed] == [
        (["champion"], "restored"),
        (["challenger"], "rolled back"),
        ([], "refused"),
    ]
    row = emb3dm("models")[1].splitlines()[2].split()
    assert row[:3] + row[4:6] == ["2", "challenger", str(listed[1]["psnr"]), listed[1]["data"][:10], "c0ffeec0ff"]


def test_force_needs_a_reason_and_rollback_retraces_every_step(emb3dm, registry):
    assert "--reason" in emb3dm("promote", "--force")[0] and "--reason" in emb3dm("promote", "--force", "--reason= ")[0]
    assert "no champion" in emb3dm("rollback")[0] and "no version or alias '9'" in emb3dm("promote", "9")[0]
    for version in "2313":
        assert emb3dm("promote", version, "--force", "--reason", f"try n°{version}")[0] == 0
    assert (registry.tags("3")["decision"], registry.tags("3")["reason"]) == ("forced", "try n°3")
    assert [registry.rollback()[1] for _ in range(3)] == ["1", "3", "2"]
    assert "try n°1" in registry.tags("1")["history.1"]


def test_pairs_that_were_trained_on_do_not_count_under_any_name_or_size(promote, registry, trained, tmp_path):
    promote("1")
    shutil.rmtree(tmp_path / "held-out")
    for side in ("hazy", "clear"):
        (folder := tmp_path / "held-out" / side).mkdir(parents=True)
        for path in (trained / "data" / side).iterdir():
            shutil.copyfile(path, folder / f"copy-{path.name}")
            Image.open(path).resize((112, 96)).save(folder / f"larger-{path.stem}.jpg", quality=95)
    status, printed = promote()
    assert status == REFUSED and "promote.min_pairs" in printed and registry.champion() == "1"
    assert json.loads(registry.tags("2")["figures"]) == {"against": "1", "pairs": 2, "left_out": 26}


def test_copies_of_one_scene_count_once(promote, registry, tmp_path):
    promote("1")
    shutil.rmtree(tmp_path / "held-out")
    for quality in range(90, 96):
        save(tmp_path / f"held-out/clear/{quality}.png", scene(50))
        save(tmp_path / f"held-out/hazy/{quality}.jpg", hazed(scene(50)), quality=quality)
    status, printed = promote()
    assert status == REFUSED and "scenes that no contender has trained on: 1," in printed


def test_the_test_split_is_the_default(emb3dm, registry, trained, monkeypatch):
    assert "--data" in emb3dm("promote")[0]
    monkeypatch.chdir(trained)
    assert emb3dm("promote")[0] == 0
    expected = json.loads((trained / "reports/metrics.json").read_text())
    figures = json.loads(registry.tags("2")["figures"])
    assert figures["challenger"]["psnr"] == pytest.approx(expected["test"]["psnr"])
    assert figures["input"]["psnr"] == pytest.approx(expected["input"]["psnr"])


def test_a_champion_that_changes_meanwhile_stops_the_promotion(promote, registry, monkeypatch):
    judge = promotion.judge

    def interrupted(*arguments):
        registry.client.set_registered_model_alias(registry.name, "champion", "3")
        return judge(*arguments)

    monkeypatch.setattr(promotion, "judge", interrupted)
    assert "the champion changed from version none to 3" in promote()[0]
    assert registry.champion() == "3" and not registry.tags("2")


def test_the_dag_does_not_undo_a_rollback_under_a_new_number(emb3dm, registry, tmp_path):
    for version in "21":
        emb3dm("promote", version, "--force", "--reason", "set-up")
    (tmp_path / "params.yaml").write_text("mistyped: 1")
    assert emb3dm("rollback")[0] == 0
    registry.client.delete_model_version(registry.name, "1")
    registry.client.set_model_version_tag(registry.name, "3", "model_hash", "with other settings")
    (tmp_path / "registration").write_text(json.dumps({"name": registry.name, "version": "3"}))
    outcome = SimpleNamespace(path="decision", metadata={})
    steps.promote("{}", outcome, registration=SimpleNamespace(path="registration"))
    assert "rolled back" in outcome.metadata["reason"] and registry.champion() == "2"


def test_rolling_back_other_settings_of_the_same_weights_rules_out_only_those(emb3dm, registry):
    registry.client.set_model_version_tag(registry.name, "3", "model_hash", "settings")
    for version in "13":
        registry.crown(version, Decision("forced", "set-up"), ["1"])
    assert emb3dm("rollback")[0] == 0
    assert [registry.was_rolled_back(version) for version in "123"] == [False, False, True]


def test_the_served_champion_equals_the_command_line_and_outlives_bad_images(promote, command, registry, tmp_path):
    promote()
    uri, port = f"models:/{registry.name}@champion", free_port()
    photos = [save(tmp_path / "in" / name, hazed(scene(70, 45, 61))) for name in ("a.png", "b.jpg")]
    for name in ("c.heic", "d.png", "e.tif", "f.avif"):
        photos.append(tmp_path / "in" / name)
        write_photo(photos[-1], Photo.from_array(hazed(scene(70, 45, 61)).astype("uint16") * 257))
    assert command("dehaze", "in", "--model", uri, "--out", "out")[0] == 0

    def post(files, **params):
        rows = [{"image": base64.b64encode(file).decode() if isinstance(file, bytes) else file} for file in files]
        return requests.post(f"http://127.0.0.1:{port}/invocations", json={"dataframe_records": rows, "params": params})

    def images(reply):
        return [base64.b64decode(row["image"]) for row in reply.json()["predictions"]]

    server = ["mlflow", "models", "serve", "-m", uri, "--env-manager", "local", "--host", "127.0.0.1", "--port", port]
    good = [photo.read_bytes() for photo in photos]
    with serving(server, f"http://127.0.0.1:{port}/ping", tmp_path):
        for reply, cause in (
            (post([good[0], b"<html>"]), "image 1: not a JPEG, PNG"),
            (post([good[0][:200]]), "truncated"),
            (post([b""]), "image 0: not a JPEG, PNG"),
            (post(["not base64!"]), "base64"),
            (post(good, format="gif"), "format must be one of"),
            (post(good, steps=-1), "steps must be between"),
        ):
            assert reply.status_code == 400 and cause in reply.json()["message"]
        assert images(post(good)) == [(tmp_path / "out" / photo.name).read_bytes() for photo in photos]
        assert Image.open(io.BytesIO(images(post(good, format="webp"))[0])).format == "WEBP"
