"""The real kfp client, against a loopback stand-in for the Pipelines API."""

import json
import os
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import parse_qs, urlsplit

import jsonschema
import pytest

from emb3dm.processes import free_port
from pipelines import submit

API = "/pipeline/apis/v2beta1/"


class StandIn(BaseHTTPRequestHandler):
    def answer(self):
        server, url = self.server, urlsplit(self.path)
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
        path = url.path.removeprefix(API)
        request = SimpleNamespace(method=self.command, path=path, query=parse_qs(url.query), body=body)
        request.headers = self.headers
        server.requests.append(request)
        replies = {
            ("GET", "healthz"): lambda: {"multi_user": True},
            ("GET", "experiments"): dict,
            ("POST", "experiments"): lambda: body | {"experiment_id": "e1"},
            ("POST", "runs"): lambda: {"run_id": "r1"},
            ("POST", "recurringruns"): lambda: {"recurring_run_id": "c1"},
            ("GET", "runs/r1"): lambda: {"run_id": "r1", **server.states.pop(0)},
        }
        outage = path == "runs/r1" and server.states[0] is None and (server.states.pop(0) or (503, "no upstream"))
        status, text = server.refusal or outage or (200, json.dumps(replies[self.command, path]()))
        self.send_response(status)
        self.end_headers()
        self.wfile.write(text.encode())

    do_GET = do_POST = answer

    def log_message(self, *_):
        pass


@pytest.fixture
def api(monkeypatch, tmp_path):
    monkeypatch.setattr(submit, "POLL_SECONDS", 0)
    with ThreadingHTTPServer(("127.0.0.1", 0), StandIn) as server:
        server.requests, server.refusal, server.states = [], None, [{}, None, {"state": "SUCCEEDED"}]
        server.url = f"http://127.0.0.1:{server.server_port}/pipeline"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def posted(api, path):
    [request] = [request for request in api.requests if (request.method, request.path) == ("POST", path)]
    return request


def test_a_run_is_submitted_with_its_settings_and_awaited(pipelines, api, monkeypatch):
    monkeypatch.setenv("KFP_TOKEN", "hunter2")
    options = ["--namespace", "team", "--experiment", "fog", "--data", "s3://photos/all", "--set", "split.seed=7"]
    status, printed = pipelines("submit", "--host", api.url, *options, "--wait")
    assert (status, printed.splitlines()) == (0, [f"{api.url}/#/runs/details/r1", "the run succeeded"])
    assert posted(api, "experiments").body == {"display_name": "fog", "namespace": "team"}
    run = posted(api, "runs")
    assert run.headers["Authorization"] == "Bearer hunter2" and "hunter2" not in json.dumps(run.body)
    parameters, spec = run.body["runtime_config"]["parameters"], run.body["pipeline_spec"]["pipeline_spec"]
    assert parameters["data"] == "s3://photos/all" and json.loads(parameters["params"])["split"]["seed"] == 7
    assert set(parameters) <= set(spec["root"]["inputDefinitions"]["parameters"])
    assert not spec["root"]["dag"]["tasks"]["prepare"]["cachingOptions"].get("enableCache")


def test_a_schedule_makes_a_recurring_run_with_a_session_cookie(pipelines, api):
    options = ["--namespace", "team", "--cookie", "authservice_session=abc", "--schedule", "0 3 * * *"]
    assert pipelines("submit", "--host", api.url, *options) == (0, f"{api.url}/#/recurringrun/details/c1\n")
    request = posted(api, "recurringruns")
    assert request.body["trigger"]["cron_schedule"]["cron"] == "0 0 3 * * *"
    assert request.headers["Cookie"] == "authservice_session=abc"


@pytest.mark.parametrize(
    "option", ["--set=split.sed=1", "--schedule=daily", "--data=photos", "--data=/mnt/emb3dm/photos", "--cookie=abc"]
)
def test_a_mistake_is_found_before_anything_is_sent(pipelines, api, option):
    assert pipelines("submit", "--host", api.url, option)[0].startswith("error: ") and not api.requests


@pytest.mark.parametrize("user", ["me:hunter2@", "me:hun/ter2@", "hunter2@"])
def test_credentials_in_the_host_are_refused_and_not_repeated(pipelines, api, user):
    message, _ = pipelines("submit", "--host", api.url.replace("//", f"//{user}"))
    assert "--token" in message and "ter2" not in message and not api.requests


FAILED = {"state": "FAILED", "run_details": {"task_details": [{"display_name": "ingest", "state": "FAILED"}]}}


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"refusal": (401, '{"message": "Jwt is\\nexpired"}')}, "401: Jwt is expired.*has expired"),
        ({"refusal": (200, "<html>Log in to Dex</html>")}, "a web page.*has expired"),
        ({"refusal": (403, "RBAC: access denied")}, "403.*--namespace"),
        ({"states": [FAILED]}, "r1 ended as FAILED in ingest"),
        ({"states": [{"state": "CANCELED"}]}, "r1 ended as CANCELED"),
        ({"url": f"http://127.0.0.1:{free_port()}"}, "cannot reach.*Connection refused"),
    ],
)
def test_a_failure_has_a_one_line_cause(pipelines, api, change, cause):
    vars(api).update(change)
    message, _ = pipelines("submit", "--host", api.url, "--token", "hunter2\r\n", "--wait")
    assert re.fullmatch(f"error: .*{cause}.*", message) and "hunter2" not in message


@pytest.mark.skipif("KFP_SWAGGER" not in os.environ, reason="KFP_SWAGGER names no copy of the published API")
def test_every_request_follows_the_published_api(pipelines, api):
    swagger = json.loads(Path(os.environ["KFP_SWAGGER"]).read_text())
    for definition in swagger["definitions"].values():
        if "properties" in definition:
            definition.setdefault("additionalProperties", False)
        for field in definition.get("properties", {}).values():
            if field.get("format") == "int64":  # protobuf writes these as strings, and reads either
                field["type"] = ["string", "integer"]
    for options in (["--wait"], ["--schedule", "@daily"]):
        assert pipelines("submit", "--host", api.url, "--namespace", "team", *options)[0] == 0
    for request in api.requests:
        operation = swagger["paths"]["/apis/v2beta1/" + request.path.replace("r1", "{run_id}")][request.method.lower()]
        declared = operation.get("parameters", [])
        assert set(request.query) <= {each["name"] for each in declared if each["in"] == "query"}
        for schema in (each["schema"] for each in declared if each["in"] == "body"):
            jsonschema.Draft4Validator(schema | {"definitions": swagger["definitions"]}).validate(request.body)
    assert {request.path for request in api.requests} >= {"experiments", "runs", "runs/r1", "recurringruns"}
