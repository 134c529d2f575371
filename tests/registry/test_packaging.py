import json
import sys

import mlflow

from tests.helpers import shell


def test_the_registered_model_runs_its_example_with_its_own_code_and_requirements(registry, tmp_path):
    uri = registry.client.tracking_uri
    mlflow.artifacts.download_artifacts(f"models:/{registry.name}/2", dst_path=tmp_path / "m", tracking_uri=uri)
    script = """
import base64, json, os, signal, sys
import mlflow
sys.modules.update(dict.fromkeys(["dvc", "pyiqa", "diffusers", "ruamel", "typer", "boto3"]))
model = mlflow.pyfunc.load_model("m")
frame = model.input_example.set_axis(["my photo"])
image = model.predict(frame)["image"]["my photo"]
if not os.fork():
    signal.alarm(60)
    os._exit(int(model.predict(frame)["image"]["my photo"] != image))
assert os.wait()[1] == 0
print("\\n" + json.dumps([sys.modules["emb3dm"].__file__, base64.b64decode(image)[1:4].decode()]))
"""
    printed = shell(sys.executable, "-c", script, cwd=tmp_path, HF_HUB_OFFLINE="1")
    assert json.loads(printed.splitlines()[-1]) == [str(tmp_path / "m/code/emb3dm/__init__.py"), "PNG"]
    assert not list(tmp_path.rglob("*.pkl")) and "emb3dm" not in (tmp_path / "m/requirements.txt").read_text()
    assert ".png" not in (tmp_path / "m/artifacts/trained_on.csv").read_text()
