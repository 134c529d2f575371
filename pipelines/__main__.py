"""`python -m pipelines compile | local | submit`"""

import json
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Annotated, Any

from typer import Option, Typer

from emb3dm.cli import run
from emb3dm.cluster.origins import check_source, check_state
from emb3dm.config.params import parse_yaml, read_params, validated
from emb3dm.credentials import header_value
from emb3dm.errors import UserError, needs_extra

app = Typer(
    help="The emb3dm pipeline on Kubeflow.", no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False
)

ParamsFile = Annotated[Path, Option("--params", help="The same params.yaml that DVC reads.")]
ClusterFile = Annotated[Path | None, Option("--cluster", help="YAML file of cluster settings.")]
Changes = Annotated[
    list[str] | None,
    Option("--set", metavar="SECTION.KEY=VALUE", help="Change a parameter, or with cluster.KEY a cluster setting."),
]
Data = Annotated[str, Option(help="An s3:// prefix, a folder, or a DVC repository. Default: the demo's data.")]
Revision = Annotated[str, Option(help="Branch, tag or commit: says that --data is a DVC repository.")]
Cache = Annotated[bool, Option(help="Reuse unchanged steps.")]
Promote = Annotated[bool, Option(help="End with the promotion gate.")]


def _pipeline(
    params: Path, cluster_file: Path | None, changes: list[str] | None, data: str = "", in_pods: bool = True
) -> tuple[Any, dict[str, Any]]:
    """The DAG and its arguments, with every setting checked."""
    with needs_extra("kubeflow"):
        from pipelines.cluster import Settings
        from pipelines.dag import build

    for_cluster = [change for change in changes or () if change.startswith("cluster.")]
    values = parse_yaml(cluster_file.read_bytes(), str(cluster_file)) if cluster_file else {}
    cluster = validated(Settings, {"cluster": values or {}}, for_cluster).cluster
    check_state(cluster.state)
    if in_pods:
        cluster.check_reach(cluster.state, data)
    checked = read_params(params, [change for change in changes or () if change not in for_cluster])
    checked.check_processes(cluster.processes)
    text = checked.model_dump_json()  # on one line: kfp copies a default into a comment, and breaks on more
    with ThreadPoolExecutor() as fresh:  # kfp looks up each frame of the call stack for every setting of a task
        pipeline = fresh.submit(build, cluster, text).result()
    return pipeline, {"params": text, "state": cluster.state, "shards": cluster.shards}


def _compile(pipeline: Any, out: Path) -> None:
    from kfp.compiler import Compiler

    if out.suffix != ".yaml":
        raise UserError(f"{out} must end in .yaml")
    out.parent.mkdir(parents=True, exist_ok=True)
    Compiler().compile(pipeline, str(out))


@app.command("compile")
def compile_(
    out: Annotated[Path, Option(help="The file to write.")] = Path("pipeline.yaml"),
    params: ParamsFile = Path("params.yaml"),
    cluster: ClusterFile = None,
    changes: Changes = None,
) -> None:
    """Write the pipeline, for the Kubeflow UI or your own kfp client."""
    _compile(_pipeline(params, cluster, changes)[0], out)
    print(f"wrote {out}")


@app.command()
def local(
    data: Data = "",
    revision: Revision = "",
    params: ParamsFile = Path("params.yaml"),
    changes: Changes = None,
    root: Annotated[Path, Option(help="Folder for the steps' outputs, their cache and their state.")] = Path(
        "local_outputs"
    ),
    cache: Cache = True,
    promote: Promote = True,
) -> None:
    """Run the DAG on this machine, with no Kubeflow server."""
    here = ["cluster.gpus=0", "cluster.retries=0", f"cluster.state={json.dumps(str(root.resolve() / 'state'))}"]
    pipeline, arguments = _pipeline(params, None, [*here, *(changes or ())], in_pods=False)
    data = str(Path(data).resolve()) if data and Path(data).exists() else data
    check_source(data, revision)
    from pipelines.local import run_locally

    run_locally(pipeline, {**arguments, "data": data, "revision": revision, "promote": promote}, root, cache)


@app.command()
def submit(
    host: Annotated[str, Option(help="The Pipelines API, such as https://kubeflow.example.com/pipeline.")],
    namespace: Annotated[str | None, Option(help="Your profile's namespace, on a multi-user cluster.")] = None,
    experiment: Annotated[str, Option(help="The Kubeflow experiment, which is made if need be.")] = "emb3dm",
    name: Annotated[str, Option(help="The run's name.")] = "emb3dm",
    token: Annotated[str | None, Option(envvar="KFP_TOKEN", help="Bearer token.")] = None,
    cookie: Annotated[str | None, Option(envvar="KFP_COOKIE", help="Session cookie, as NAME=VALUE.")] = None,
    data: Data = "",
    revision: Revision = "",
    params: ParamsFile = Path("params.yaml"),
    cluster: ClusterFile = None,
    changes: Changes = None,
    schedule: Annotated[str | None, Option(help="Cron expression: make a recurring run.")] = None,
    wait: Annotated[bool, Option("--wait", help="Wait for the run, and exit with 1 unless it succeeds.")] = False,
    cache: Cache = True,
    promote: Promote = True,
) -> None:
    """Start a run on a Kubeflow cluster, and print its URL."""
    if schedule and wait:
        raise UserError("--wait cannot follow a recurring run")
    check_source(data, revision)
    pipeline, arguments = _pipeline(params, cluster, changes, data)
    from pipelines.submit import Server, cron

    token, cookie = token and header_value(token, "--token"), cookie and header_value(cookie, "--cookie")
    server, schedule = Server(host, namespace, token, cookie), cron(schedule) if schedule else None
    with tempfile.TemporaryDirectory() as scratch:
        _compile(pipeline, package := Path(scratch, "pipeline.yaml"))
        arguments |= {"data": data, "revision": revision, "promote": promote}
        run_id = server.submit(str(package), arguments, experiment, name, schedule, cache)
    print(server.url(run_id, recurring=bool(schedule)), flush=True)
    if wait:
        server.wait(run_id)
        print("the run succeeded")


if __name__ == "__main__":
    run(app)
