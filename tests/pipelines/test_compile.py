import json

import pytest
from ruamel.yaml import YAML

from emb3dm.stages.graph import STAGES

TRAINING = {"codec", "train-stage1", "train-stage2"}
ONE_GPU = {"cache-latents", "pseudo-label", "evaluate", "promote"}


@pytest.fixture
def compiled(pipelines, tmp_path):
    def compile_(*options):
        assert pipelines("compile", "--out", tmp_path / "pipeline.yaml", *options)[0] == 0
        spec, platform = YAML(typ="safe").load_all(tmp_path / "pipeline.yaml")
        pods = platform["platforms"]["kubernetes"]["deploymentSpec"]["executors"]
        executors = spec["deploymentSpec"]["executors"]
        return spec, {name.removeprefix("exec-"): executors[name]["container"] | pods[name] for name in executors}

    return compile_


def gpus(pods):
    asked = {name: pod["resources"].get("accelerator") for name, pod in pods.items()}
    return {name: int(accelerator["resourceCount"]) for name, accelerator in asked.items() if accelerator}


def test_the_default_pipeline_asks_for_gpus_and_holds_no_credential(compiled, monkeypatch):
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "hunter2")
    spec, pods = compiled()
    assert {name.replace("_", "-") for name in STAGES} <= set(pods)
    assert gpus(pods) == dict.fromkeys(TRAINING | ONE_GPU, 1)
    assert "hunter2" not in json.dumps([spec, pods])
    for name, pod in pods.items():
        assert pod["secretAsEnv"][0]["secretName"] == "emb3dm-credentials" and int(pod["activeDeadlineSeconds"]) > 0
        assert {"resourceCpuRequest", "resourceMemoryRequest"} <= set(pod["resources"])
        if name in gpus(pods):
            assert pod["emptyDirMounts"][0]["mountPath"] == "/dev/shm" and pod["tolerations"]
    tasks = [task for part in (spec["root"], *spec["components"].values()) for task in _tasks(part)]
    steps = [task for task in tasks if "executorLabel" in spec["components"][task["componentRef"]["name"]]]
    assert len(steps) == len(pods) and all(step["retryPolicy"]["maxRetryCount"] == 3 for step in steps)
    assert {step["retryPolicy"]["policy"] for step in steps} == {"POLICY_ALWAYS"}
    assert min(float(step["retryPolicy"]["backoffMaxDuration"].rstrip("s")) for step in steps) > 4 * 6 * 3600
    uncached = {step["taskInfo"]["name"] for step in steps if not step["cachingOptions"].get("enableCache")}
    assert uncached == {"prepare", "register", "promote"}


def _tasks(component):
    return component.get("dag", {}).get("tasks", {}).values()


def test_cluster_settings_come_from_a_file_and_from_options(compiled, tmp_path):
    (tmp_path / "cluster.yaml").write_text("gpus: 2\nnode_selector: {pool: large}\nvolume: photos\n")
    _, pods = compiled("--cluster", tmp_path / "cluster.yaml", "--set", "cluster.gpus=4", "--set", "cluster.image=a:1")
    assert gpus(pods) == dict.fromkeys(TRAINING, 4) | dict.fromkeys(ONE_GPU, 1)
    assert pods["train-stage1"]["nodeSelector"]["labels"] == {"pool": "large"} and "nodeSelector" not in pods["split"]
    assert {pod["image"] for pod in pods.values()} == {"a:1"} and pods["fetch"]["pvcMount"]


def test_no_gpu_means_no_request_and_no_toleration(compiled):
    _, pods = compiled("--set", "cluster.gpus=0")
    assert not gpus(pods) and not any("tolerations" in pod for pod in pods.values())


@pytest.mark.parametrize(
    ("setting", "cause"),
    [
        ("cluster.gpu=2", "cluster.gpu: no such parameter; did you mean gpus?"),
        ("cluster.gpus=3", "must be a multiple"),
        ("cluster.memory=lots", "cluster.memory"),
        ("cluster.memory=1.5Gi", "cluster.memory"),
        ("cluster.state=s3://key:secret@bucket/state", "holds credentials"),
        ("cluster.state=gs://bucket/state", "cluster.state"),
        ("cluster.state=/tmp/state", "pods cannot reach /tmp/state"),
        ("cluster.tolerations=[{key: a, efect: NoSchedule}]", "cluster.tolerations.0.efect: no such parameter"),
    ],
)
def test_a_bad_setting_is_named(pipelines, tmp_path, setting, cause):
    assert cause in pipelines("compile", "--out", tmp_path / "pipeline.yaml", "--set", setting)[0]
