"""Sending the pipeline to a Kubeflow Pipelines server, with a one-line cause for each failure."""

import io
import json
import logging
import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout, suppress
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlsplit

import kfp
from kfp_server_api import ApiException
from urllib3.exceptions import HTTPError

from emb3dm.credentials import refuse_credentials
from emb3dm.errors import UserError

POLL_SECONDS, POLLS_DURING_AN_OUTAGE = 5, 60
RENEW = "the token or session cookie is missing or has expired"


class Client(kfp.Client):  # type: ignore[misc]
    def get_kfp_healthz(self, sleep_duration: int = 0) -> Any:
        """Ask once. The client's own retries take 25 seconds, and then lose the cause."""
        return self._healthz_api.healthz_service_get_healthz()


def cron(schedule: str) -> str:
    """Kubeflow's cron starts with seconds, and would read `0 3 * * *` as hourly."""
    fields = schedule.split()
    if len(fields) not in (5, 6) and not schedule.startswith("@"):
        raise UserError(f"--schedule {schedule!r} is not a cron expression of 5 fields, or 6 with seconds")
    return " ".join(["0", *fields] if len(fields) == 5 else fields)


@dataclass(frozen=True)
class Server:
    host: str
    namespace: str | None = None
    token: str | None = field(default=None, repr=False)
    cookie: str | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        refuse_credentials(self.host, "--host", "--token or --cookie")
        if (url := urlsplit(self.host)).scheme not in ("http", "https") or not url.hostname:
            raise UserError("--host must be an http:// or https:// URL")
        if self.cookie and "=" not in self.cookie:
            raise UserError("--cookie must be NAME=VALUE, as the browser sends it")

    @contextmanager
    def _client(self) -> Iterator[Client]:
        logging.getLogger("urllib3").setLevel(logging.ERROR)
        try:
            with warnings.catch_warnings(action="ignore"), redirect_stdout(io.StringIO()):
                # To the client, the namespace `kubeflow` means none.
                namespace = self.namespace or "kubeflow"
                yield Client(self.host, namespace=namespace, existing_token=self.token, cookies=self.cookie)
        except HTTPError as error:
            raise UserError(f"cannot reach {self.host}: {getattr(error, 'reason', error)}") from None
        except ApiException as error:
            detail = error.reason
            with suppress(ValueError, KeyError, TypeError):
                detail = json.loads(error.body)["message"]
            hint = {401: f" ({RENEW})", 403: " (check --namespace, and the token or cookie)"}.get(error.status, "")
            raise UserError(" ".join(f"{self.host} answered {error.status}: {detail}{hint}".split())) from None

    def _answered(self, value: str | None) -> str:
        """Behind Dex, a lapsed session gets a login page, which the client reads as an empty answer."""
        if not value:
            raise UserError(
                f"{self.host} answered with a web page, not the Pipelines API: {RENEW}, or the URL is wrong"
            )
        return value

    def submit(
        self, package: str, arguments: dict[str, Any], experiment: str, name: str, schedule: str | None, cache: bool
    ) -> str:
        """Start a run, or a recurring one, and return its id."""
        with self._client() as client:
            request = {
                "experiment_id": self._answered(client.create_experiment(experiment).experiment_id),
                "job_name": name,
                "pipeline_package_path": package,
                "params": arguments,
                # True would also switch caching on for the steps that must never be cached.
                "enable_caching": None if cache else False,
            }
            if schedule is None:
                return self._answered(client.run_pipeline(**request).run_id)
            recurring = client.create_recurring_run(**request, cron_expression=schedule, no_catchup=True)
            return self._answered(recurring.recurring_run_id)

    def url(self, run_id: str, recurring: bool) -> str:
        return f"{self.host.rstrip('/')}/#/{'recurringrun' if recurring else 'runs'}/details/{run_id}"

    def _poll(self, client: Client, run_id: str) -> Any:
        """A server that restarts during a long run is not a failed run."""
        for _ in range(POLLS_DURING_AN_OUTAGE):
            try:
                return client.get_run(run_id)
            except (HTTPError, ApiException) as error:
                if isinstance(error, ApiException) and error.status < 500:
                    raise
            time.sleep(POLL_SECONDS)
        return client.get_run(run_id)

    def wait(self, run_id: str) -> None:
        """Return when the run has succeeded. The client's own wait never ends for a cancelled run."""
        with self._client() as client:
            while (run := self._poll(client, run_id)).state not in ("SUCCEEDED", "FAILED", "CANCELED", "SKIPPED"):
                self._answered(run.run_id)
                time.sleep(POLL_SECONDS)
        if run.state != "SUCCEEDED":
            tasks = (run.run_details and run.run_details.task_details) or []
            failed = ", ".join(dict.fromkeys(task.display_name or "?" for task in tasks if task.state == "FAILED"))
            cause = " ".join(filter(None, [failed and f"in {failed}", run.error and f"({run.error.message})"]))
            raise UserError(" ".join(f"run {run_id} ended as {run.state} {cause}".split()))
