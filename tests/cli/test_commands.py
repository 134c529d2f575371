import gc
import json
import os
import subprocess
import sys
import time

import numpy as np
import pytest
from PIL import Image

from emb3dm import Dehazer, read_photo, write_photo
from emb3dm.config.params import read_params
from emb3dm.config.schema import Evaluate
from emb3dm.data.photo import Photo
from emb3dm.errors import UserError
from emb3dm.evaluation.folders import score_files
from emb3dm.processes import free_port
from tests.helpers import contents, hazed, save, scene, shell, write_pairs


def names(folder):
    return sorted(map(str, contents(folder)))


def test_dehaze_keeps_paths_and_formats_and_names_broken_files(command, model, tmp_path):
    save(tmp_path / "in/deep/a.JPG", hazed(scene(1)))
    save(tmp_path / "in/b.png", hazy := hazed(scene(2)))
    (tmp_path / "in/broken.png").write_text("no")
    status, _ = command("dehaze", "in", "--model", model, "--out", "out", "--steps", 2)
    assert "broken.png: not a" in status
    assert names(tmp_path / "out") == ["b.png", "deep/a.JPG"] and Image.open("out/deep/a.JPG").format == "JPEG"
    assert np.array_equal(Image.open("out/b.png"), Dehazer.load(model)(hazy, steps=2))


def test_dehaze_hides_only_its_imports_from_the_garbage_collector(command, model, tmp_path):
    gc.unfreeze()
    assert command("dehaze", save(tmp_path / "a.png", scene(1)), "--model", model, "--out", "out")[0] == 0
    assert gc.isenabled() and gc.get_freeze_count()


def test_a_killed_batch_leaves_only_whole_files_and_is_continued(command, model, tmp_path):
    for seed in range(40):
        save(tmp_path / "in" / f"{seed}.png", scene(seed, 400, 500), compress_level=0)
    words = ["dehaze", tmp_path / "in", "--model", model, "--out"]
    with subprocess.Popen([sys.executable, "-m", "emb3dm", *words, tmp_path / "out"]) as process:
        while process.poll() is None and not any(tmp_path.glob("out/[0-9]*.png")):
            time.sleep(0.005)
        process.kill()
    assert 0 < len(list(tmp_path.glob("out/[0-9]*.png"))) < 40
    assert command(*words, "out")[0] == command(*words, "whole")[0] == 0
    assert contents(tmp_path / "out") == contents(tmp_path / "whole")


def test_nothing_is_overwritten_unasked(command, model, tmp_path):
    for name in ("a.jpg", "a.png"):
        save(tmp_path / "in" / name, hazed(scene(1)))
    before = contents(tmp_path / "in")
    assert "overwrite inputs" in command("dehaze", "in", "--model", model, "--out", "in", "--overwrite")[0]
    assert contents(tmp_path / "in") == before

    words = "haze", "in", "--model", model, "--out", "in/out", "--format", "png"
    assert command(*words)[0] == 0 and names(tmp_path / "in/out") == ["a.jpg.png", "a.png"]
    first = contents(tmp_path / "in/out")
    assert command(*words, "--seed", 1)[0] == 0 and contents(tmp_path / "in/out") == first
    assert command(*words, "--seed", 1, "--overwrite")[0] == 0 and contents(tmp_path / "in/out") != first
    assert len(names(tmp_path / "in/out")) == 2
    save(tmp_path / "in/out/mine.png", scene(2))
    assert "mine.png" in command(*words, "--overwrite")[0]


def test_a_result_is_not_taken_for_that_of_a_later_namesake(command, model, tmp_path):
    words = "dehaze", "in", "--model", model, "--out", "out", "--format", "png"
    save(tmp_path / "in/a.jpg", hazed(scene(1)))
    assert command(*words)[0] == 0
    save(tmp_path / "in/a.png", hazed(scene(2)))
    save(tmp_path / "in/b.png", hazed(scene(3)))
    assert "in/a.jpg: out/a.png may be its" in command(*words)[0] and names(tmp_path / "out") == ["a.png", "b.png"]
    (tmp_path / "out/a.png").unlink()
    assert command(*words)[0] == 0 and len(set(contents(tmp_path / "out").values())) == 3


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["missing.png"], "missing.png does not exist"),
        (["a.png", "--steps", 0], "between 1 and 1000"),
        (["a.png", "--format", "gif"], "--format must be"),
        (["a.png", "--out", "result.jpg"], "--out takes a folder"),
        ([".", "--out", ".", "--format", "jpg"], "is an input folder"),
        (["a.png", "--model", "."], "not a model folder"),
        (["a.png", "--model", "models:/emb3dm@champion"], "MLFLOW_TRACKING_URI"),
    ],
)
def test_dehaze_names_the_cause(command, model, tmp_path, words, cause):
    save(tmp_path / "a.png", scene(1))
    assert cause in command("dehaze", "--model", model, "--out", "out", *words)[0]
    assert names(tmp_path) == ["a.png"]


def test_score_matches_by_name(command, tmp_path, metric_weights):
    weights = [word for key, path in metric_weights.items() for word in ("--" + key.replace("_", "-"), path)]
    for seed, name in enumerate(("2", "10")):
        save(tmp_path / f"gt/{name}.png", scene(seed, 200, 200) // 2)
        save(tmp_path / f"out/{name}_0.8_0.2.png", scene(seed, 200, 200) // 2 + 5)
    status, printed = command("score", "out", "gt", "--json", *weights)
    result = json.loads(printed)
    assert (status, result["count"]) == (0, 2) and result["psnr"] == pytest.approx(20 * np.log10(255 / 5), abs=1e-3)
    assert command("score", "out", *weights)[1].split()[::2] == ["images", "niqe", "musiq"]
    save(tmp_path / "out/3.png", scene(3))
    assert "out/3.png" in command("score", "out", "gt", *weights)[0]
    assert "is 56x48 but" in command("score", "out/3.png", "gt/2.png", *weights)[0]


def test_score_finds_the_truth_as_ingest_does(tmp_path):
    def scored(predicted, clear):
        return score_files(tmp_path / predicted, tmp_path / clear, Evaluate(no_reference=[]))

    save(tmp_path / "out/01_hazy.png", scene(1))
    (tmp_path / "out/notes.txt").touch()
    for name, image in {"01_hazy": hazed(scene(1)), "01_GT": scene(1)}.items():
        save(tmp_path / f"both/{name}.png", image)
        save(tmp_path / f"listed/{name.replace('01_GT', 'truth')}.png", image)
    (tmp_path / "listed/pairs.csv").write_text("hazy,clear\n01_hazy.png,truth.png")
    assert scored("out", "both")["psnr"] == scored("out", "listed")["psnr"] == pytest.approx(80)
    assert scored("out", "both")["not_images"] == [str(tmp_path / "out/notes.txt")]
    assert (scored("both", "both")["count"], len(scored("both", "both")["not_predictions"])) == (1, 1)
    write_pairs(tmp_path / "pairs", [1])
    for side, seed in (("hazy", 2), ("clear", 3)):
        save(tmp_path / f"pairs/unpaired/{side}/x.png", scene(seed))
    assert scored("pairs", "pairs")["count"] == 1
    assert scored("pairs", "pairs")["unpaired"] == [str(tmp_path / "pairs/unpaired/hazy/x.png")]
    for predicted in ("pairs/clear", "out"):
        with pytest.raises(UserError, match="swapped"):
            scored(predicted, "pairs/hazy")
    save(tmp_path / "pairs/clear/001.jpg", scene(1))
    with pytest.raises(UserError, match="more than one"):
        scored("pairs/hazy", "pairs/clear")


@pytest.mark.parametrize("name", ["a.heic", "a.avif", "a.tif", "a.png", "n" * 251 + ".png"])
def test_the_command_line_and_python_write_the_same_deep_file(command, model, tmp_path, name):
    write_photo(tmp_path / name, Photo.from_array(hazed(scene(1)) * np.uint16(257)))
    assert command("dehaze", name, "--model", model, "--out", "out")[0] == 0
    write_photo(tmp_path / "python" / name, Dehazer.load(model)(read_photo(name)))
    assert contents(tmp_path / "out") == contents(tmp_path / "python")
    assert read_photo(f"out/{name}").pixels.numpy().dtype == np.uint16


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["w", "--set", "split.sed=1"], "split.sed"),
        (["w", "--preset", "best"], "no preset 'best'"),
        (["w", "--data", "missing"], "missing is not a folder"),
        (["w", "--data", "photos"], "3 hazy/clear pairs, and 10 are needed"),
        (["photos/w", "--data", "photos"], "lies inside"),
        (["photos"], "not an empty folder"),
    ],
)
def test_a_refused_init_leaves_nothing(command, tmp_path, words, cause):
    write_pairs(tmp_path / "photos", range(3))
    before = sorted(tmp_path.rglob("*"))
    assert cause in command("init", *words)[0] and sorted(tmp_path.rglob("*")) == before


def test_init_keeps_an_earlier_workspaces_unpaired_photos(command, tmp_path):
    old = save(write_pairs(tmp_path / "old", range(10)) / "unpaired/hazy/set-1/a.png", hazed(scene(20)))
    new = save(tmp_path / "fog/a.png", hazed(scene(21)))
    assert command("init", "w", "--data", "old", "--unpaired-hazy", "fog")[0] == 0
    assert set(contents(tmp_path / "w/data/unpaired").values()) == {old.read_bytes(), new.read_bytes()}


def test_init_takes_a_codecs_folder_from_where_it_is_typed(tmp_path):
    (tmp_path / "my codecs/kl").mkdir(parents=True)
    settings = ["--set", "codec.kind=pretrained", "--set", "codec.source=my codecs/kl"]
    shell("emb3dm", "init", "w", "--data", write_pairs(tmp_path / "data", range(10)), *settings, cwd=tmp_path)
    assert read_params(tmp_path / "w/params.yaml").codec.source == str(tmp_path / "my codecs/kl")


def test_ingest_refuses_a_linked_folder_which_dvc_would_not_version(command, tmp_path):
    (tmp_path / "params.yaml").write_text("ingest: {min_pairs: 3}")
    (write_pairs(tmp_path / "data", range(3)) / "more").symlink_to(write_pairs(tmp_path / "elsewhere", [5]))
    assert "linked folders; copy their images into data:\n  data/more" in command("stage", "ingest")[0]


def test_a_store_without_the_model_names_the_cure(command, tmp_path, monkeypatch):
    assert "--single-item register" in command("models")[0]
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{tmp_path / 'other.db'}")
    assert "--single-item register" in command("promote")[0]


@pytest.mark.parametrize(("user", "token"), [("me:hunter2@", ""), ("me:a/hunter2@", ""), ("", "hunter2\nmore")])
def test_mlflows_credentials_are_never_printed(command, monkeypatch, user, token):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://{user}127.0.0.1:{free_port()}")
    monkeypatch.setenv("MLFLOW_TRACKING_TOKEN", token)
    message, _ = command("models")
    assert message.startswith("error: MLFLOW_TRACKING_") and "hunter2" not in message


def test_init_makes_the_demo_where_git_knows_no_user(tmp_path):
    shell("emb3dm", "init", tmp_path / "w", GIT_CONFIG_GLOBAL=os.devnull, GIT_CONFIG_NOSYSTEM="1")
    assert shell("git", "status", "--short", cwd=tmp_path / "w") == ""
    assert "data.dvc" in shell("git", "ls-files", cwd=tmp_path / "w").split()
    assert len(list((tmp_path / "w/data/hazy").iterdir())) == 88
    settings = shell("dvc", "config", "--list", "--project", cwd=tmp_path / "w").lower().split()
    assert {"core.analytics=false", "core.check_update=false"} <= set(settings)


def test_the_command_line_starts_light_and_turns_telemetry_off():
    script = """
import os, sys
for name in ("MLFLOW_DISABLE_TELEMETRY", "HF_HUB_DISABLE_TELEMETRY", "GX_ANALYTICS_ENABLED", "DVC_NO_ANALYTICS"):
    os.environ.pop(name, None)
import emb3dm.cli
print("torch" in sys.modules)
from huggingface_hub.constants import HF_HUB_DISABLE_TELEMETRY
from mlflow.environment_variables import MLFLOW_DISABLE_TELEMETRY
print(HF_HUB_DISABLE_TELEMETRY, MLFLOW_DISABLE_TELEMETRY.get(), os.environ["GX_ANALYTICS_ENABLED"])
"""
    assert shell(sys.executable, "-c", script).split() == ["False", "True", "True", "false"]


@pytest.mark.parametrize(
    ("words", "extra"),
    [
        (["init", "w"], "pipeline"),
        (["score", "a.png"], "pipeline"),
        (["promote"], "pipeline"),
        (["models"], "serve"),
        (["dehaze", "a.png", "--model", "models:/emb3dm@champion", "--out", "out"], "serve"),
        (["export", "--model", "model", "--out", "a.onnx"], "export"),
        (["dehaze", "a.png", "--model", "model", "--out", "out"], None),
    ],
)
def test_the_base_install_dehazes_and_names_the_extra_for_the_rest(model, tmp_path, words, extra):
    (tmp_path / "model").symlink_to(model)
    save(tmp_path / "a.png", scene(1))
    absent = [
        "boto3",
        "diffusers",
        "dvc",
        "great_expectations",
        "matplotlib",
        "mlflow",
        "onnx",
        "pandas",
        "pyiqa",
        "scipy",
        "skimage",
    ]
    script = f"import sys; sys.modules.update(dict.fromkeys({absent})); import emb3dm.__main__"
    printed = shell(sys.executable, "-c", script, *words, cwd=tmp_path, status=1 if extra else 0)
    assert (f"`{extra}` extra" if extra else "wrote 1 images") in printed and "Traceback" not in printed
