"""A real Kubernetes API server judges the manifests."""

import json
import os
from importlib.metadata import version

import pytest

from emb3dm.processes import free_port
from tests.helpers import ROOT, shell
from tests.servers import program, serving

DEPLOY = ROOT / "deploy"


@pytest.fixture(scope="module")
def kubectl(tmp_path_factory):
    folder = tmp_path_factory.mktemp("kubernetes")
    clients, peers, port = f"http://127.0.0.1:{free_port()}", f"http://127.0.0.1:{free_port()}", free_port()
    (folder / "tokens.csv").write_text("test-token,admin,1,system:masters\n")
    shell(program("openssl"), "genrsa", "-out", folder / "accounts.key", "2048")
    etcd = [program("etcd"), f"--listen-client-urls={clients}", f"--advertise-client-urls={clients}"]
    etcd += [f"--listen-peer-urls={peers}"]
    server = [program("kube-apiserver"), f"--etcd-servers={clients}", "--cert-dir=.", "--token-auth-file=tokens.csv"]
    server += ["--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", f"--secure-port={port}"]
    server += ["--endpoint-reconciler-type=none", "--authorization-mode=RBAC", "--service-account-issuer=test"]
    server += ["--service-account-key-file=accounts.key", "--service-account-signing-key-file=accounts.key"]
    url, certificate = f"https://127.0.0.1:{port}", str(folder / "apiserver.crt")
    options = ["--server", url, "--token=test-token", "--certificate-authority", certificate, "--cache-dir", folder]
    with serving(etcd, f"{clients}/health", folder), serving(server, f"{url}/readyz", folder, certificate):

        def call(*words, status=0):
            return shell(program("kubectl"), *options, *words, status=status, KUBECONFIG=os.devnull)

        call("create", "namespace", "team")
        call("label", "namespace", "team", "pod-security.kubernetes.io/warn=restricted")
        yield call


APPLY = ("apply", "--namespace=team", "--dry-run=server", "--validate=strict", "--warnings-as-errors")


def test_the_server_accepts_the_manifests_and_would_refuse_a_mistake(kubectl, tmp_path):
    assert "deployment.apps/emb3dm-mlflow created" in kubectl(*APPLY, "--kustomize", DEPLOY)
    assert kubectl(*APPLY, "-f", DEPLOY / "volume.yaml", "-f", DEPLOY / "serve.yaml").count("created") == 3
    (tmp_path / "wrong.yaml").write_text((DEPLOY / "serve.yaml").read_text().replace("envFrom", "envForm"))
    assert "envForm" in kubectl(*APPLY, "-f", tmp_path / "wrong.yaml", status=1)


@pytest.mark.skipif("TRAINER_CRDS" not in os.environ, reason="TRAINER_CRDS names no copy of Kubeflow Trainer's CRDs")
def test_the_server_accepts_the_train_job(kubectl):
    kubectl("apply", "--server-side", "--kustomize", os.environ["TRAINER_CRDS"])
    kubectl("wait", "--for=condition=Established", "crd", "--all")
    assert kubectl(*APPLY, "-f", DEPLOY / "trainjob.yaml").count("created") == 2


def test_compose_publishes_on_localhost_only_and_has_no_default_password():
    command = [program("docker-compose"), "--file", ROOT / "docker/compose.yaml", "config", "--format", "json"]
    secrets = dict.fromkeys(("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "POSTGRES_PASSWORD"), "chosen-by-user")
    services = json.loads(shell(*command, **secrets))["services"].values()
    assert [port["host_ip"] for service in services for port in service.get("ports", [])] == ["127.0.0.1"] * 2
    assert "choose a password" in shell(*command, status=1, **secrets | {"POSTGRES_PASSWORD": ""})


def test_the_manifests_name_this_versions_images():
    lines = [line for path in DEPLOY.iterdir() for line in path.read_text().splitlines() if "image:" in line]
    assert lines and all(line.endswith(f":{version('emb3dm')}") for line in lines)
