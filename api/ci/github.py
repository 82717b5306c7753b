"""GitHub's `workflow_run` webhook."""

import hmac
from collections.abc import Iterator, Mapping
from threading import Event
from typing import Any
from urllib.parse import quote

from pydantic import BaseModel, Field, ValidationError

from fixbase.api.chat.search import is_any_of
from fixbase.api.chat.settings import each_of
from fixbase.api.ci.following import Discussion
from fixbase.api.ci.host import Host
from fixbase.api.ci.settings import CiSettings, revealed
from fixbase.api.http.problems import invalid
from fixbase.ingest.readers.service_json import as_list, as_object
from fixbase.kb.activity.runs import Run

_STATUSES = {"success": "passed", "failure": "failed", "timed_out": "failed"}


class _Repository(BaseModel):
    full_name: str = Field(pattern=r"^[\w-]+/[\w.-]*[\w-][\w.-]*$")


class _Run(BaseModel):
    id: int
    name: str | None = None
    run_attempt: int = 1
    head_branch: str | None = None
    head_sha: str = Field(pattern=r"^\w+$")
    head_commit: dict[str, Any] | None = None
    head_repository: _Repository | None = None
    pull_requests: list[dict[str, Any] | None] | None = None
    html_url: str | None = None
    updated_at: str | None = None


class _Event(BaseModel):
    repository: _Repository
    workflow_run: _Run
    workflow: dict[str, Any] | None = None


def is_signed(headers: Mapping[str, str], body: bytes, settings: CiSettings) -> bool:
    secrets = [revealed(settings.ci_github_secret).strip(), *each_of(settings.ci_github_secret)]  # one may hold spaces
    signatures = [f"sha256={hmac.new(each.encode(), body, 'sha256').hexdigest()}" for each in secrets if each]
    return is_any_of(headers.get("x-hub-signature-256", ""), signatures)


def run_in(
    headers: Mapping[str, str], event: dict[str, Any], settings: CiSettings, stop: Event
) -> "WorkflowRun | None":
    if headers.get("x-github-event") != "workflow_run" or event.get("action") != "completed":
        return None
    token = revealed(settings.ci_github_token)
    host = Host(
        settings.ci_github_api_url, {"Authorization": f"Bearer {token}"}, token, "FIXBASE_CI_GITHUB_TOKEN", stop
    )
    try:
        return WorkflowRun(host, _Event.model_validate(event))
    except ValidationError as error:
        raise invalid(error) from None


class WorkflowRun:
    def __init__(self, host: Host, event: _Event) -> None:
        self.host, self.project, self._run = host, event.repository.full_name, event.workflow_run
        self._path = f"/repos/{quote(self.project)}"
        # The run's own name may hold the title of a pull request.
        self._workflow = as_object(event.workflow).get("name") or self._run.name
        origin = (self._run.head_repository or event.repository).full_name
        self._is_fork, self._head = origin != self.project, f"{origin.partition('/')[0]}:{self._run.head_branch}"

    def jobs(self) -> Iterator[tuple[Run, str]]:
        run = self._run
        listed = self.host.items(f"{self._path}/actions/runs/{run.id}/attempts/{run.run_attempt}/jobs", "jobs")
        passed = [job for job in listed if _STATUSES.get(job.get("conclusion", "")) == "passed"]
        files = as_object(self.host.find(f"{self._path}/commits/{run.head_sha}")).get("files") if passed else []
        for job in passed + [job for job in listed if _STATUSES.get(job.get("conclusion", "")) == "failed"]:
            report = {
                "project": self.project,
                "job": " / ".join(filter(None, [self._workflow, job.get("name")])),
                "status": _STATUSES[job["conclusion"]],
                "id": job["id"],
                "attempt": f"{run.id}.{run.run_attempt}",
                "branch": self._head if self._is_fork else run.head_branch,  # a fork's `main` is not ours
                "commit": run.head_sha,
                "message": as_object(run.head_commit).get("message"),
                "files": [as_object(each).get("filename") for each in as_list(files or [])],
                "url": job.get("html_url") or run.html_url,
                "finished_at": job.get("completed_at") or run.updated_at,
            }
            # Anyone can open a fork, and what it prints in a baseline would hide that error from everyone.
            is_wanted = not (self._is_fork and report["status"] == "passed")
            log = self.host.log(f"{self._path}/actions/jobs/{int(job['id'])}/logs") if is_wanted else None
            yield Run.model_validate(report), log or ""

    def discussions(self) -> Iterator[Discussion]:
        """The event names no pull request for a fork. The host is asked in any case, as the event may be old."""
        numbers = [int(each["number"]) for each in self._run.pull_requests or () if each and not self._is_fork]
        pulls = [as_object(self.host.find(f"{self._path}/pulls/{number}")) for number in numbers]
        for pull in pulls if any(pulls) else self.host.items(f"{self._path}/pulls", head=self._head):
            if pull.get("state") != "closed" and as_object(pull.get("head")).get("sha") == self._run.head_sha:
                comments = f"{self._path}/issues/{int(pull['number'])}/comments"
                yield Discussion(comments, f"{self._path}/issues/comments", "PATCH", "user")
